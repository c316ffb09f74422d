//! The driver's status codes, as messages that say what to do.

use atumpan_tensor::Error;

use super::api::Failure;
use crate::ptx::Program;

pub const OUT_OF_MEMORY: i32 = 2;
pub const NO_DEVICE: i32 = 100;

const UPDATE: &str = "update the NVIDIA driver";

fn advice(code: i32) -> Option<&'static str> {
    Some(match code {
        OUT_OF_MEMORY => "out of memory: stop the other programs on the card, which nvidia-smi lists",
        34 => "libcuda.so.1 is the toolkit's stub: take its folder out of LD_LIBRARY_PATH",
        36 | 222 => UPDATE,
        46 => "the card is closed to this program: see its compute mode and its processes in nvidia-smi",
        NO_DEVICE => {
            "no CUDA device was found: check nvidia-smi and CUDA_VISIBLE_DEVICES, or use --device cpu"
        }
        209 | 218 => "update the NVIDIA driver, or mend the PTX if the kernel is your own",
        221 => "the driver's PTX compiler is missing: install libnvidia-ptxjitcompiler with the driver",
        223 => "the driver's PTX compiler is switched off: unset CUDA_DISABLE_PTX_JIT and CUDA_DISABLE_JIT",
        500 => "give the program the name of its `.entry`",
        700 | 710 | 714..=719 => {
            "a kernel faulted, and this process can no longer use the card: run it with --device emulator \
             to see the thread and the PTX line"
        }
        701 => "the kernel needs more registers than the card has for one block: use fewer threads",
        702 => "the display's watchdog stopped a long kernel: use smaller batches, or a card with no screen",
        803 | 804 => "libcuda does not match the kernel's driver, as after an update: restart the machine",
        _ => return None,
    })
}

fn describe(failure: Failure) -> String {
    let Failure { function, code } = failure;
    let name = failure.name().unwrap_or_else(|| "an unknown error".into());
    let advice = advice(code).unwrap_or("the NVIDIA driver failed: check that nvidia-smi works");
    format!("{advice} ({function} returned {code}, {name})")
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::Device(describe(failure))
    }
}

/// "12.4" for 12040.
fn release(version: i32) -> String {
    format!("{}.{}", version / 1000, version % 1000 / 10)
}

pub fn old_driver(version: i32, oldest: i32) -> Error {
    let (version, oldest) = (release(version), release(oldest));
    Error::Device(format!("the driver is for CUDA {version}, and {oldest} or later is needed: {UPDATE}"))
}

pub fn bad_ordinal(ordinal: usize, cards: usize) -> Error {
    Error::Device(format!(
        "there is no CUDA device {ordinal}: the last is cuda:{}, of those in CUDA_VISIBLE_DEVICES",
        cards - 1
    ))
}

pub fn launch_failed(name: &str, failure: Failure) -> Error {
    Error::Device(format!("kernel {name} did not start: {}", describe(failure)))
}

pub fn rejected(program: &Program, driver_version: i32, failure: Failure, log: &str) -> Error {
    let Program { name, text, .. } = program;
    let directive = |key| text.lines().find_map(|line| line.trim().strip_prefix(key)).unwrap_or("?").trim();
    let (version, target) = (directive(".version"), directive(".target"));
    let (driver, cause) = (release(driver_version), describe(failure));
    let kernel = format!("kernel {name}, which is PTX {version} for {target}");
    Error::Device(format!("the driver for CUDA {driver} rejects {kernel}: {cause}\n{log}").trim_end().into())
}
