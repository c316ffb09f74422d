//! Lets the `cuda` feature build with no CUDA toolkit, and even with no driver.
//!
//! The linker only wants a `libcuda.so` that has the right names. So this makes one of empty functions, like
//! the toolkit's own stub. The program loads the driver's `libcuda.so.1` when it starts.

use std::collections::BTreeSet;
use std::error::Error;
use std::process::Command;
use std::{env, fs};

const API: &str = "src/driver/nvidia/api";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={API}");
    if env::var_os("CARGO_FEATURE_CUDA").is_none() || env::var("CARGO_CFG_TARGET_OS")? != "linux" {
        return Ok(());
    }
    let mut source = String::new();
    for file in fs::read_dir(API)? {
        source += &fs::read_to_string(file?.path())?;
    }
    let words = source.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let is_function =
        |word: &&str| word.strip_prefix("cu").is_some_and(|rest| rest.starts_with(char::is_uppercase));
    let functions = BTreeSet::from_iter(words.filter(is_function));
    let stub = functions.iter().map(|name| format!("#[no_mangle] pub extern \"C\" fn {name}() {{}}\n"));

    let folder = env::var("OUT_DIR")?;
    fs::write(format!("{folder}/cuda.rs"), String::from_iter(stub))?;
    let status = Command::new(env::var("RUSTC")?)
        .args([&format!("{folder}/cuda.rs"), "--out-dir", &folder, "--target", &env::var("TARGET")?])
        .args(["--crate-type=cdylib", "-Clink-arg=-Wl,-soname,libcuda.so.1"])
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .status()?;
    println!("cargo::rustc-link-search=native={folder}");
    if status.success() { Ok(()) } else { Err("rustc could not build the stub of libcuda".into()) }
}
