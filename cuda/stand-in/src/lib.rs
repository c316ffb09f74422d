//! A stand-in for NVIDIA's `libcuda.so.1`, on the emulator, so that the real driver calls run without a GPU.
//!
//! It takes every liberty that the driver's documentation allows, and grants none. Above all, queued work is
//! done only when the host waits for it. Each refusal is explained on standard error. `docs/cuda-runtime.md`
//! lists the environment variables, and `cuda/stand-in/run` runs a command on it.
#![allow(unsafe_code, reason = "it is a C library")]

mod device;
mod graphs;
mod kernels;
mod memory;
mod settings;
mod status;
mod streams;
#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use settings::SETTINGS;
use status::{Code, Result, require};

/// A context, stream, event, module, function or graph. No number is used twice.
type Handle = usize;

static DRIVER: Mutex<Driver> = Mutex::new(Driver { initialised: false, context: None });
static COUNTS: Mutex<BTreeMap<&str, usize>> = Mutex::new(BTreeMap::new());

thread_local! {
    /// The calling thread's context, or 0.
    static CURRENT: Cell<Handle> = const { Cell::new(0) };
}

struct Driver {
    initialised: bool,
    /// The primary context of the one card, while it is retained.
    context: Option<Context>,
}

#[derive(Default)]
struct Context {
    handle: Handle,
    users: usize,
    /// Once a kernel or a copy has faulted, every call fails.
    ruined: Option<Code>,
    memory: memory::Memory,
    modules: HashMap<Handle, atumpan_emulator::Module>,
    functions: HashMap<Handle, kernels::Function>,
    streams: BTreeMap<Handle, streams::Stream>,
    events: HashMap<Handle, streams::Point>,
    graphs: HashMap<Handle, Arc<[kernels::Call]>>,
    executables: HashMap<Handle, Arc<[kernels::Call]>>,
    waits: usize,
}

fn new_handle() -> Handle {
    static LAST: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0x1000);
    LAST.fetch_add(1, std::sync::atomic::Ordering::Relaxed)
}

/// Does a call, and returns its status.
fn answer(name: &str, call: impl FnOnce(&mut Driver) -> Result) -> i32 {
    if let Some((_, code)) = SETTINGS.failing.as_ref().filter(|(failing, _)| failing == name) {
        return *code;
    }
    let Err((code, reason)) = call(&mut DRIVER.lock().unwrap()) else { return 0 };
    if !reason.is_empty() {
        eprintln!("stand-in driver: {name}: {reason}");
    }
    code as i32
}

/// The same, for a call that needs `cuInit`.
fn initialised(name: &str, call: impl FnOnce(&mut Driver) -> Result) -> i32 {
    answer(name, |driver| {
        require(driver.initialised, Code::NotInitialized, "cuInit has not been called")?;
        call(driver)
    })
}

/// The same, for a call that needs a sound context on this thread.
fn in_context(name: &str, call: impl FnOnce(&mut Context) -> Result) -> i32 {
    initialised(name, |driver| {
        let context = driver.context.as_mut().filter(|context| context.handle == CURRENT.get());
        let context = context.ok_or((Code::InvalidContext, "this thread has no current context".into()))?;
        context.ruined.map_or_else(|| call(context), |code| Err((code, String::new())))
    })
}

/// Adds to a count. The report is rewritten each time, so that it is whole however the process ends.
fn count(what: &'static str, more: usize) {
    let mut counts = COUNTS.lock().unwrap();
    *counts.entry(what).or_default() += more;
    let Some(path) = &SETTINGS.report else { return };
    let names = ["allocations", "captures", "graph_launches", "kernel_launches", "leaks", "modules", "waits"];
    let lines = names.map(|name| format!("{name} {}\n", counts.get(name).unwrap_or(&0)));
    if let Err(error) = std::fs::write(path, lines.concat()) {
        eprintln!("stand-in driver: cannot write {path}: {error}");
    }
}
