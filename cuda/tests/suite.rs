//! The properties that every backend shares, on the emulated cards.

use std::collections::HashMap;

use atumpan_cuda::{Gpu, kernels};
use atumpan_tensor::Device;
use atumpan_tensor::testing::{Property, assert_hold, primitives};

use crate::devices;

const CASES: u32 = 24;

/// Also checks that each kernel that ran is a listed variant, to the letter. Only those reach the assembler.
fn assert_hold_on_listed_kernels(properties: &[Property]) {
    let devices = devices();
    let gpus = || devices.iter().map(|device: &Device| Gpu::of(device).unwrap());
    gpus().for_each(|gpu| drop(gpu.take_counts()));
    assert_hold(properties, &devices, CASES);

    let listed: HashMap<_, _> = kernels::all().into_iter().map(|kernel| (kernel.name(), kernel)).collect();
    for gpu in gpus() {
        let launches = gpu.take_counts();
        let loaded: HashMap<_, _> =
            launches.iter().map(|(program, _)| (&program.name, &program.text)).collect();
        assert!(!loaded.is_empty(), "no kernel ran on {gpu}");
        for (name, text) in loaded {
            let kernel = listed.get(name).unwrap_or_else(|| panic!("{name} is not in kernels::all()"));
            assert!(kernel.program(gpu.target()).text == *text, "{name} differs from the listed variant");
        }
    }
}

#[test]
fn the_primitives_agree_with_the_reference() {
    assert_hold_on_listed_kernels(primitives::ALL);
}

#[test]
fn the_fused_ops_agree_with_their_definitions() {
    assert_hold_on_listed_kernels(atumpan_autograd::testing::ALL);
}
