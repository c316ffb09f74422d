//! What the ignored tests need from outside the repository. `.ci/run` provides it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A file under `ATUMPAN_DATA`, the folder of real corpora.
pub fn data(name: &str) -> PathBuf {
    let folder = std::env::var_os("ATUMPAN_DATA").expect("set ATUMPAN_DATA to the folder of corpora");
    Path::new(&folder).join(name)
}

/// Runs a script of `tests/python` with `ATUMPAN_PYTHON`, and parses the JSON that it prints.
pub fn python(script: &str, arguments: &[&dyn AsRef<OsStr>]) -> serde_json::Value {
    let interpreter = std::env::var_os("ATUMPAN_PYTHON").unwrap_or("python3".into());
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/python").join(script);
    let output = Command::new(interpreter).arg(script).args(arguments).output().expect("Python starts");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).expect("the script prints JSON")
}
