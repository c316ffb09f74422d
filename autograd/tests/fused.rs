//! The fused kernels' shared properties on each instruction set, and known answers.

use atumpan_autograd::Var;
use atumpan_autograd::fused::{self, Activation, DropoutMask};
use atumpan_autograd::optim::{Adam, AdamSettings, Sgd, clip_gradient, constrain_max_norm};
use atumpan_autograd::testing::{self, cross_entropy, matches_definition};
use atumpan_tensor::testing::{Sample, assert_close, assert_hold, cpus, devices};
use atumpan_tensor::{DType, Device, Precision, Tensor};

#[test]
fn the_shared_properties_hold_in_f32() {
    assert_hold(testing::ALL, &devices(), 64);
}

#[test]
fn the_shared_properties_hold_in_bf16() {
    assert_hold(testing::ALL, &cpus(Precision::Bf16), 32);
}

#[test]
fn work_large_enough_for_blocks_and_threads_agrees() {
    for device in &cpus(Precision::F32) {
        matches_definition(device, &[&[400, 3], &[6000, 3]], 5, 1e-4, |x| cross_entropy(x, 0.1, 5));
        matches_definition(device, &[&[700, 200], &[200], &[200]], 6, 2e-4, |x| {
            fused::layer_norm(&x[0], &x[1], &x[2], 1e-2)
        });
        matches_definition(device, &[&[9, 600], &[700, 600], &[700]], 7, 2e-4, |x| {
            fused::linear(&x[0], &x[1], Some(&x[2]), Activation::Relu)
        });
    }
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
