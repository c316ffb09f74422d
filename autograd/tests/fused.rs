//! Holds each fused kernel to its definition on the reference backend, in value and gradient.

use atumpan_autograd::fused::{self, Activation, DropoutMask};
use atumpan_autograd::optim::{Adam, AdamSettings, Sgd, clip_gradient, constrain_max_norm};
use atumpan_autograd::{Var, no_grad};
use atumpan_tensor::cpu::Precision;
use atumpan_tensor::testing::{Sample, assert_close, cpus, devices, ids, seeded, size};
use atumpan_tensor::{DType, Device, Error, Tensor};
use proptest::prelude::*;

/// Compares the value, with and without recording, and each gradient under a random upstream gradient.
#[track_caller]
fn matches_definition(shapes: &[&[usize]], seed: u64, tolerance: f64, op: impl Fn(&[Var]) -> Var) {
    let run = |device: &Device| {
        let sample =
            |shape: &[usize], offset| Sample::new(shape, seed.wrapping_add(offset)).on(device, DType::F32);
        let inputs: Vec<_> =
            shapes.iter().zip(1..).map(|(shape, offset)| Var::leaf(sample(shape, offset))).collect();
        let output = op(&inputs);
        let mut results = vec![output.value().clone(), no_grad(|| op(&inputs)).value().clone()];
        let gradients = (&output * Var::constant(sample(output.shape(), 0))).sum_all().backward();
        results.extend(inputs.iter().map(|input| gradients[input].clone()));
        results
    };
    let expected = run(&Device::reference());
    for device in cpus(Precision::F32) {
        run(&device)
            .iter()
            .zip(&expected)
            .for_each(|(actual, expected)| assert_close(actual, expected, tolerance));
    }
}

fn cross_entropy(x: &[Var], smoothing: f32, seed: u64) -> Var {
    let (rows, classes, device) = (x[0].size(0), x[1].size(0), x[0].device());
    let weights = Sample::new([rows], seed).on(device, DType::F32).relu();
    fused::projected_cross_entropy(&x[0], &x[1], &ids([rows], classes, seed, device), &weights, smoothing)
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn linear(rows in size(97), inputs in size(307), outputs in size(307), has_bias: bool, relu: bool, seed: u64) {
        let shapes: [&[usize]; 3] = [&[rows, inputs], &[outputs, inputs], &[outputs]];
        let activation = if relu { Activation::Relu } else { Activation::Identity };
        matches_definition(&shapes[..2 + usize::from(has_bias)], seed, 2e-4, |x| fused::linear(&x[0], &x[1], x.get(2), activation));
    }

    #[test]
    fn layer_norm(rows in size(131), width in size(513), seed: u64) {
        matches_definition(&[&[rows, width], &[width], &[width]], seed, 1e-4, |x| fused::layer_norm(&x[0], &x[1], &x[2], 1e-2));
    }

    #[test]
    fn dropout(rows in size(47), width in size(131), rate in 0.0..0.9f32, site: u32, seed: u64) {
        matches_definition(&[&[rows, width], &[rows, width]], seed, 1e-5, |x| {
            let mask = DropoutMask { rate, row_keys: ids([rows], 1 << 31, seed, x[0].device()), site };
            fused::residual_dropout(&fused::dropout(&x[0], &mask), &x[1], &mask)
        });
    }

    #[test]
    fn projected_cross_entropy(rows in size(65), width in size(33), classes in size(307), smoothing in 0.0..0.5f32, seed: u64) {
        matches_definition(&[&[rows, width], &[classes + 1, width]], seed, 1e-4, |x| cross_entropy(x, smoothing, seed));
    }

    #[test]
    fn log_softmax_top_k(rows in size(7), classes in size(1025), k in size(17), seed: u64) {
        let run = |device: &Device| fused::log_softmax_top_k(&Sample::new([rows, classes], seed).on(device, DType::F32), k.min(classes));
        let expected = run(&Device::reference());
        for (values, ids) in cpus(Precision::F32).iter().map(run) {
            assert_close(&values, &expected.0, 1e-5);
            assert_close(&ids, &expected.1, 0.0);
        }
    }

    #[test]
    fn adam(count in size(1025), weight_decay in 0.0..0.1, seed in 0..1000u64) {
        let run = |device: &Device| {
            let weights = Sample::new([count], seed).writable_on(device, DType::F32);
            let mut adam = Adam::new(&weights, AdamSettings { weight_decay, ..AdamSettings::default() });
            (1..4).for_each(|step| adam.step(&weights, &Sample::new([count], seed + step).on(device, DType::F32), 0.1));
            Tensor::stack(&[weights, adam.mean, adam.variance], 0)
        };
        cpus(Precision::F32).iter().for_each(|device| assert_close(&run(device), &run(&Device::reference()), 1e-6));
    }
}

#[test]
fn work_large_enough_for_blocks_and_threads_agrees() {
    matches_definition(&[&[400, 3], &[6000, 3]], 5, 1e-4, |x| cross_entropy(x, 0.1, 5));
    matches_definition(&[&[700, 200], &[200], &[200]], 6, 2e-4, |x| {
        fused::layer_norm(&x[0], &x[1], &x[2], 1e-2)
    });
    matches_definition(&[&[9, 600], &[700, 600], &[700]], 7, 2e-4, |x| {
        fused::linear(&x[0], &x[1], Some(&x[2]), Activation::Relu)
    });
}

#[test]
fn a_packed_weight_follows_writes_in_either_precision() {
    for device in [cpus(Precision::F32), cpus(Precision::Bf16)].concat() {
        let x = Var::constant(Sample::new([7, 601], 1).on(&device, DType::F32));
        let weight = Var::constant(Sample::new([70, 601], 2).writable_on(&device, DType::F32));
        for _ in 0..2 {
            let packed = fused::linear(&x, &weight, None, Activation::Identity);
            assert_close(packed.value(), &x.value().matmul(&weight.value().t()), 0.0);
            weight.value().at(0, 3).fill(0.5);
        }
    }
}

#[test]
fn dropout_drops_its_share_whatever_rows_are_beside() {
    let cpu = Device::cpu();
    let dropped = |keys: Tensor, site| {
        let ones = Var::constant(Tensor::ones([keys.len(), 256], &cpu));
        fused::dropout(&ones, &DropoutMask { rate: 0.25, row_keys: keys, site }).value().clone()
    };
    let (keys, mean) = (Tensor::arange(400, &cpu), |x: Tensor| x.mean_all().item().unwrap());
    let all = dropped(keys.clone(), 0);
    approx::assert_abs_diff_eq!(mean(all.clone()), 1.0, epsilon = 0.01);
    approx::assert_abs_diff_eq!(mean(all.equal(&all.scalar(0.0))), 0.25, epsilon = 0.01);
    // Independent masks agree on 0.25² + 0.75² of the elements.
    approx::assert_abs_diff_eq!(mean(all.equal(&dropped(keys.clone(), 1))), 0.625, epsilon = 0.01);
    assert_close(&dropped(keys.slice(0, 7..9), 0), &all.slice(0, 7..9), 0.0);
}

#[test]
fn a_label_outside_the_table_is_the_same_error_everywhere() {
    for device in devices() {
        let [states, table] = [[1, 4], [3, 4]].map(|shape| Var::leaf(Tensor::ones(shape, &device)));
        let (labels, weights) = (Tensor::vector(&[3u32], &device), Tensor::ones([1], &device));
        let loss = fused::projected_cross_entropy(&states, &table, &labels, &weights, 0.1);
        assert_eq!(loss.value().item(), Err(Error::IdOutOfRange { id: 3, size: 3 }));
    }
}

#[test]
fn optimisers_and_constraints_give_known_answers() {
    for device in devices() {
        let vector = |values: &[f32]| Tensor::vector(values, &device);
        // Adam's first step has the size of the rate, and the decay takes rate · decay of each weight.
        let (weights, gradient) = (vector(&[1.0, 2.0]), vector(&[30.0, -0.4]));
        Adam::new(&weights, AdamSettings { weight_decay: 0.5, ..AdamSettings::default() })
            .step(&weights, &gradient, 0.1);
        assert_close(&weights, &vector(&[0.85, 2.0]), 1e-6);

        let weights = vector(&[1.0]);
        let mut sgd = Sgd::new(&weights, 0.5);
        (0..2).for_each(|_| sgd.step(&weights, &vector(&[2.0]), 0.1));
        assert_close(&weights, &vector(&[0.5]), 1e-6);

        let gradient = vector(&[3.0, 4.0]);
        assert_eq!(clip_gradient(&gradient, 10.0).item(), Ok(5.0));
        assert_eq!(clip_gradient(&gradient, 1.0).item(), Ok(5.0));
        assert_close(&gradient, &vector(&[0.6, 0.8]), 1e-6);

        let rows = vector(&[3.0, 4.0, 0.1, 0.2, 0.0, 0.0]);
        constrain_max_norm(&rows.reshape([3, 2]), 0.5);
        assert_close(&rows, &vector(&[0.3, 0.4, 0.1, 0.2, 0.0, 0.0]), 1e-6);
    }
}
