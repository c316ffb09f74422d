//! Holds each fused kernel of a backend to its definition on the reference backend, in value and gradient.
//! Enabled by the `testing` feature.

use atumpan_tensor::testing::{Sample, assert_agree, assert_close, exact_in, ids, size};
use atumpan_tensor::{DType, Device, Error, Precision, Tensor};
use proptest::prelude::*;

use crate::fused::{self, Activation, DropoutMask};
use crate::optim::{Adam, AdamSettings, clip_gradient};
use crate::{Var, no_grad};

/// Runs `op` on random inputs of these shapes. Compares the value, with and without recording, and each
/// gradient under a random upstream gradient.
#[track_caller]
pub fn matches_definition(
    device: &Device,
    shapes: &[&[usize]],
    seed: u64,
    tolerance: f64,
    op: impl Fn(&[Var]) -> Var,
) {
    let precision = device.backend().precision();
    assert_agree(device, tolerance, |device| {
        let sample = |shape: &[usize], offset| {
            exact_in(precision, Sample::new(shape, seed.wrapping_add(offset)).on(device, DType::F32))
        };
        let inputs: Vec<_> =
            shapes.iter().zip(1..).map(|(shape, offset)| Var::leaf(sample(shape, offset))).collect();
        let output = op(&inputs);
        let mut results = vec![output.value().clone(), no_grad(|| op(&inputs)).value().clone()];
        let gradients = (&output * Var::constant(sample(output.shape(), 0))).sum_all().backward();
        // An input that nothing depends on, such as the keys of no query, has a gradient of 0.
        results.extend(
            inputs
                .iter()
                .map(|input| gradients.get(input).cloned().unwrap_or_else(|| input.value().zeros_like())),
        );
        results
    });
}

/// The loss of `[states, table]`, with random labels and weights.
pub fn cross_entropy(x: &[Var], smoothing: f32, seed: u64) -> Var {
    let (rows, classes, device) = (x[0].size(0), x[1].size(0), x[0].device());
    let weights = Sample::new([rows], seed).on(device, DType::F32).relu();
    fused::projected_cross_entropy(&x[0], &x[1], &ids([rows], classes, seed, device), &weights, smoothing)
}

atumpan_tensor::properties! {
    fn linear(device, rows in size(97), inputs in size(307), outputs in size(307), has_bias in any::<bool>(), relu in any::<bool>(), seed in any::<u64>()) {
        let shapes: [&[usize]; 3] = [&[rows, inputs], &[outputs, inputs], &[outputs]];
        let activation = if relu { Activation::Relu } else { Activation::Identity };
        matches_definition(device, &shapes[..2 + usize::from(has_bias)], seed, 2e-4, |x| fused::linear(&x[0], &x[1], x.get(2), activation));
    }

    fn layer_norm(device, rows in size(131), width in size(513), seed in any::<u64>()) {
        matches_definition(device, &[&[rows, width], &[width], &[width]], seed, 1e-4, |x| fused::layer_norm(&x[0], &x[1], &x[2], 1e-2));
    }

    fn rms_norm(device, rows in size(131), width in size(513), seed in any::<u64>()) {
        matches_definition(device, &[&[rows, width], &[width]], seed, 1e-4, |x| fused::rms_norm(&x[0], &x[1], 1e-2));
    }

    fn dropout(device, rows in size(47), width in size(131), rate in 0.0..0.9f32, site in any::<u32>(), seed in any::<u64>()) {
        matches_definition(device, &[&[rows, width], &[rows, width]], seed, 1e-5, |x| {
            let mask = DropoutMask { rate, row_keys: ids([rows], 1 << 31, seed, x[0].device()), site };
            fused::residual_dropout(&fused::dropout(&x[0], &mask), &x[1], &mask)
        });
    }

    fn projected_cross_entropy(device, rows in size(65), width in size(33), classes in size(307), smoothing in 0.0..0.5f32, seed in any::<u64>()) {
        // The gradient of the logits is an operand of two more products.
        let tolerance = if device.backend().precision() == Precision::Bf16 { 0.1 } else { 1e-4 };
        matches_definition(device, &[&[rows, width], &[classes + 1, width]], seed, tolerance, |x| cross_entropy(x, smoothing, seed));
    }

    fn likeliest(device, rows in size(7), width in size(17), classes in size(1025), k in size(17), seed in any::<u64>()) {
        // Sixteenths multiply and add exactly, so every device sees the same logits, and the same ties.
        let run = |device: &Device| {
            let sixteenths = |shape, seed| (ids(shape, 64, seed, device).cast(DType::F32) - 32.0) / 16.0;
            fused::likeliest(&sixteenths([rows, width], seed), &sixteenths([classes, width], !seed), k.min(classes))
        };
        let ((values, ids), expected) = (run(device), run(&Device::reference()));
        assert_close(&values, &expected.0, 1e-5);
        assert_close(&ids, &expected.1, 0.0);
    }

    fn adam(device, count in size(1025), weight_decay in 0.0..0.1, seed in 0..1000u64) {
        let run = |device: &Device| {
            let weights = Sample::new([count], seed).writable_on(device, DType::F32);
            let mut optimiser = Adam::new(&weights, AdamSettings { weight_decay, ..AdamSettings::default() });
            (1..4).for_each(|step| optimiser.step(&weights, &Sample::new([count], seed + step).on(device, DType::F32), 0.1));
            Tensor::stack(&[weights, optimiser.mean, optimiser.variance], 0)
        };
        assert_close(&run(device), &run(&Device::reference()), 1e-6);
    }

    fn adam_clips_as_clip_gradient_does(device, count in size(1025), limit in 0.1..30.0, seed in 0..1000u64) {
        let [weights, gradient] = [seed, seed + 1].map(|seed| Sample::new([count], seed).writable_on(device, DType::F32));
        let [mut inside, mut before] = [(); 2].map(|()| Adam::new(&weights, AdamSettings::default()));
        let settings = inside.advance(0.1);
        Adam::clip(&settings, &gradient, limit);
        inside.apply(&weights, &gradient, &settings);
        clip_gradient(&gradient, limit);
        before.step(&weights, &gradient, 0.1);
        assert_close(&inside.mean, &before.mean, 1e-6);
    }

    fn a_label_outside_the_table_is_an_error(device, classes in 1..300usize) {
        let [states, table] = [[1, 4], [classes, 4]].map(|shape| Var::leaf(Tensor::ones(shape, device)));
        let (labels, weights) = (Tensor::vector(&[classes as u32], device), Tensor::ones([1], device));
        let loss = fused::projected_cross_entropy(&states, &table, &labels, &weights, 0.1);
        assert_eq!(loss.value().item(), Err(Error::IdOutOfRange { id: classes as u32, size: classes }));
    }
}
