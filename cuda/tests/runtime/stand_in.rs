//! What only the stand-in driver can show: `cuda/stand-in/run cargo test -p atumpan-cuda --features cuda`.
//!
//! A driver reads its environment once, and a fault ruins it for good, so each case runs in a process of its
//! own.

use std::collections::HashMap;
use std::process::Command;
use std::{env, fs, thread};

use atumpan_tensor::Precision;
use atumpan_tensor::replay::Replays;

use super::*;

/// Runs this test again, and there `case`, with these `ATUMPAN_STAND_IN_*` variables. Returns the driver's
/// counts. In the process of another case of the same test, it returns `None`.
fn posing(variables: &[(&str, &str)], case: impl FnOnce()) -> Option<HashMap<String, usize>> {
    const CASE: &str = "ATUMPAN_TEST_CASE";
    let (test, id) = (thread::current().name().unwrap().to_owned(), format!("{variables:?}"));
    if let Ok(wanted) = env::var(CASE) {
        if wanted == id {
            case();
            println!("the case has run");
        }
        return None;
    }
    let name = open(0).unwrap().to_string();
    assert!(name.starts_with("stand-in"), "this is a real {name}: use cuda/stand-in/run, or --skip stand_in");

    let report = format!("{}/{}-{}", env!("CARGO_TARGET_TMPDIR"), std::process::id(), test.replace(':', "_"));
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([&test, "--exact", "--nocapture"]).env(CASE, &id).env_remove("ATUMPAN_STAND_IN_CARD");
    for (name, value) in variables.iter().chain([&("REPORT", &*report)]) {
        command.env(format!("ATUMPAN_STAND_IN_{name}"), value);
    }
    let output = command.output().unwrap();
    let has_run = String::from_utf8_lossy(&output.stdout).contains("the case has run");
    assert!(output.status.success() && has_run, "with {id}: {}", String::from_utf8_lossy(&output.stderr));

    let counts = fs::read_to_string(&report).unwrap_or_default();
    _ = fs::remove_file(&report);
    let pairs = counts.lines().flat_map(|line| line.split_once(' '));
    Some(pairs.map(|(name, count)| (name.into(), count.parse().unwrap())).collect())
}

fn open(ordinal: usize) -> atumpan_tensor::Result<Device> {
    Gpu::open(ordinal, &Options::default()).map(Device::new)
}

/// Opens the card, adds two numbers, and waits.
fn add_once() -> atumpan_tensor::Result<Vec<f32>> {
    add(&number(1.0, &open(0)?), 1.0).to_vec()
}

#[test]
fn each_card_is_queried_and_grants_all_its_shared_memory() {
    for architecture in Card::ARCHITECTURES {
        posing(&[("CARD", &format!("sm_{architecture}"))], || {
            let (device, typical) = (open(0).unwrap(), Card::typical(architecture).unwrap());
            let words = typical.shared_bytes / 4;
            assert_eq!(*gpu(&device).card(), Card { name: format!("stand-in {}", typical.name), ..typical });
            assert_eq!(device.backend().precision() == Precision::Bf16, architecture >= 80);

            let program = Program::build("last_word", gpu(&device).target(), 1, || {
                let (out, last) = (output::<f32>("out"), shared::<f32>(words).at(words - 1));
                last.store(3.0);
                out.store(last.load());
            });
            let out = number(0.0, &device);
            gpu(&device).launch_program(&program, [1; 3], &arguments![&out]);
            assert_eq!(value(&out), 3.0);
        });
    }
}

#[test]
fn each_failure_says_what_to_do() {
    let cases: [(_, &[_]); 10] = [
        (("CARD", "none"), &["no CUDA device", "nvidia-smi", "--device cpu", "CUDA_ERROR_NO_DEVICE"]),
        (("CARD", "sm_52"), &["GTX 970", "sm_61", "--device cpu"]),
        (("DRIVER", "11.2"), &["CUDA 11.2", "11.4", "update"]),
        (("MEMORY_MIB", "1"), &["out of memory", "nvidia-smi"]),
        (("REJECT", "add_term"), &["kernel add_term", "PTX 7.0 for sm_80", "CUDA 12.8", "names this text"]),
        (("FAIL", "cuInit:803"), &["restart"]),
        (("FAIL", "cuModuleLoadDataEx:221"), &["add_term", "libnvidia-ptxjitcompiler"]),
        (("FAIL", "cuLaunchKernel:701"), &["add_term", "registers"]),
        // Codes that `cust` does not know.
        (("FAIL", "cuDevicePrimaryCtxRetain:46"), &["compute mode"]),
        (("FAIL", "cuStreamSynchronize:12345"), &["cuStreamSynchronize returned 12345, an unknown error"]),
    ];
    for (variable, parts) in cases {
        posing(&[variable], || assert_says(add_once(), parts));
    }
    posing(&[], || assert_says(open(3), &["no CUDA device 3", "cuda:0"]));
}

#[test]
fn the_oldest_driver_takes_the_kernels_but_not_newer_ptx() {
    posing(&[("DRIVER", "11.4")], || {
        assert_eq!(add_once().unwrap(), [2.0]);
        let (device, mut program) = (open(0).unwrap(), Program::build("newer", Target::Sm80, 1, || ()));
        program.text = program.text.replace(".version 7.0", ".version 8.0");
        gpu(&device).launch_program(&program, [1; 3], &[]);
        assert_says(device.synchronize(), &["newer", "PTX 8.0", "CUDA 11.4", "update the NVIDIA driver"]);
    });
}

#[test]
fn a_full_card_takes_back_idle_chunks_and_then_names_other_programs() {
    // The ring of uploads has 8 MiB.
    let counts = posing(&[("MEMORY_MIB", "24")], || {
        let device = open(0).unwrap();
        let sum = add(&number(1.0, &device), 1.0);
        add_into(&sum, 1.0, &unwritten(8 * MIB, &device));
        let _large = unwritten(10 * MIB, &device);
        assert_eq!(value(&sum), 2.0);
        unwritten(6 * MIB, &device);
        assert_says(device.synchronize(), &["out of GPU memory", "other programs"]);
        assert_eq!(value(&add(&sum, 1.0)), 3.0);
    });
    assert!(counts.is_none_or(|counts| counts["leaks"] == 0));
}

#[test]
fn a_kernel_that_faults_ruins_the_card_without_a_panic() {
    posing(&[], || {
        let device = open(0).unwrap();
        let x = number(1.0, &device);
        gpu(&device).launch(&Add, [1; 3], &arguments![Argument::Null, &x, 1usize, 1f32]);
        assert_says(device.synchronize(), &["--device emulator", "CUDA_ERROR_ILLEGAL_ADDRESS"]);
        assert_says(add(&number(1.0, &device), 1.0).to_vec::<f32>(), &["CUDA_ERROR_ILLEGAL_ADDRESS"]);
    });
}

#[test]
fn a_graph_that_the_driver_refuses_is_a_fault_and_ends_the_capture() {
    for failing in ["cuLaunchKernel:1", "cuGraphInstantiate_v2:2"] {
        let counts = posing(&[("FAIL", failing)], || {
            let device = open(0).unwrap();
            let x = number(1.0, &device);
            assert!(device.recorder().unwrap().record(&mut || drop(add(&x, 1.0))).replay());
            assert_says(device.synchronize(), &[&failing.replace(':', " returned ")]);
            assert_eq!(value(&x), 1.0);
        });
        assert!(counts.is_none_or(|counts| counts["leaks"] == 0));
    }
}

#[test]
fn steps_upload_and_replay_with_no_wait_between_them() {
    let counts = posing(&[], || {
        let (device, mut replays) = (open(0).unwrap(), Replays::default());
        let (total, last) = (number(0.0, &device), number(0.0, &device));
        for step in 0..100 {
            let batch = Tensor::vector(&vec![step as f32; 1000 * (1 + step % 2)], &device);
            replays.run(&device, vec![batch.clone()], || {
                add_into(&batch.slice(0, 999..1000), 0.5, &last);
                add_into(&add(&total, 1.0), 0.0, &total);
            });
        }
        assert_eq!((value(&total), value(&last)), (100.0, 99.5));
    });
    let found =
        counts.map(|counts| ["captures", "graph_launches", "waits", "leaks"].map(|name| counts[name]));
    assert!(found.is_none_or(|found| found == [2, 98, 2, 0]), "{found:?}");
}
