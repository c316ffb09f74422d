//! Each op's gradient against finite differences, and the behaviour of the graph.

use atumpan_autograd::fused::{Activation, DropoutMask, layer_norm, linear, residual_dropout};
use atumpan_autograd::{CheckError, Gradients, Var, check_gradients, no_grad, with_grad};
use atumpan_tensor::testing::{Sample, assert_close, devices, ids, seeded};
use atumpan_tensor::{DType, Device, Tensor};
use proptest::prelude::*;

/// Inputs with no repeated values, so that no maximum sits on a tie.
fn inputs(shapes: &[&[usize]], seed: u64) -> Vec<Tensor> {
    let sample = |(shape, seed)| Sample::new(shape, seed).writable_on(&Device::reference(), DType::F32);
    shapes.iter().zip(seed..).map(sample).collect()
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn unary_ops(rows in 0..4usize, columns in 1..5usize, seed in 0..1000u64) {
        let ops: [fn(&Var) -> Var; 14] = [
            Var::abs, Var::exp, Var::sin, Var::cos, Var::tanh, Var::sigmoid, Var::relu, Var::gelu, Var::tanh_gelu,
            |x| (x * x + 0.1).log(), |x| (x * x + 0.1).sqrt(), |x| x.powf(3.0), |x| x.powf(0.0), |x| 2.0 - -x / 3.0,
        ];
        for op in ops {
            check_gradients(&inputs(&[&[rows, columns]], seed), |x| op(&x[0]))?;
        }
    }

    #[test]
    fn binary_ops_with_broadcasting(a in 1..4usize, b in 1..4usize, c in 1..4usize, seed in 0..1000u64) {
        let ops: [fn(&Var, &Var) -> Var; 7] = [
            |x, y| x + y, |x, y| x - y, |x, y| x * y, |x, y| x / (y * y + 0.5), Var::maximum, Var::minimum,
            |x, y| Var::select(&y.value().relu(), x, y),
        ];
        for op in ops {
            check_gradients(&inputs(&[&[a, 1, c], &[b, 1]], seed), |x| op(&x[0], &x[1]))?;
        }
        check_gradients(&inputs(&[&[2, 1, a, b], &[3, b, c]], seed), |x| x[0].matmul(&x[1]))?;
    }

    #[test]
    fn ops_along_an_axis(shape in prop::collection::vec(1..4usize, 3), axis in -3..3isize, seed in 0..1000u64) {
        let ops: [fn(&Var, isize) -> Var; 12] = [
            Var::sum, Var::mean, Var::variance, Var::max, Var::min, Var::softmax, Var::log_softmax,
            |x, axis| x.at(axis, 0).unsqueeze(axis),
            |x, axis| x.transpose(axis, 0).permute([2, 0, 1]).reshape([x.value().len()]),
            |x, axis| Var::concat(&[x.slice(axis, 1..x.size(axis)), x.exp(), x.clone()], axis),
            |x, axis| Var::stack(&[x.mean_all().broadcast_to(x.shape()), x * x.sum_all()], axis),
            |x, axis| x.index_select(axis, &ids([5], x.size(axis), 1, x.device())),
        ];
        for op in ops {
            check_gradients(&inputs(&[&shape], seed), |x| op(&x[0], axis))?;
        }
    }

    #[test]
    fn dropout_is_its_own_gradient(seed in 0..1000u64) {
        let mask = DropoutMask { rate: 0.4, row_keys: ids([3], 1 << 30, seed, &Device::reference()), site: 1 };
        check_gradients(&inputs(&[&[3, 5], &[3, 5]], seed), |x| residual_dropout(&x[0], &x[1], &mask))?;
    }
}

#[test]
fn the_checker_catches_wrong_missing_and_nan_gradients() {
    let wrong = |x: &Var, factor: f64| Var::record("double", x.value() * 2.0, [x], move |g| [g * factor]);
    let x = inputs(&[&[3]], 0);
    assert!(check_gradients(&x, |x| wrong(&x[0], 2.0)).is_ok());
    for factor in [2.001, f64::NAN] {
        assert!(matches!(check_gradients(&x, |x| wrong(&x[0], factor)), Err(CheckError::Mismatch { .. })));
    }
    assert!(check_gradients(&x, |x| x[0].detach()).is_err());
}

#[test]
#[should_panic(expected = "short: a gradient of shape [1] for an input of [3]")]
fn a_gradient_of_the_wrong_shape_names_its_op() {
    let x = Var::leaf(Tensor::ones([3], &Device::cpu()));
    Var::record("short", x.value().clone(), [&x], |g| [g.sum(0)]).sum_all().backward();
}

#[test]
fn every_parameter_around_a_fused_norm_gets_a_gradient() {
    for device in devices() {
        let shapes: [&[usize]; 6] = [&[6, 4], &[6], &[6], &[6], &[3, 6], &[3]];
        let p: Vec<_> = inputs(&shapes, 1).iter().map(|x| Var::leaf(x.to_device(&device).unwrap())).collect();
        let x = Var::constant(Sample::new([5, 4], 9).writable_on(&device, DType::F32));
        let hidden = layer_norm(&linear(&x, &p[0], Some(&p[1]), Activation::Identity), &p[2], &p[3], 1e-5);
        let gradients = linear(&hidden, &p[4], Some(&p[5]), Activation::Identity).tanh().sum_all().backward();
        for parameter in &p {
            assert!(gradients[parameter].abs().sum_all().item().unwrap() > 1e-3);
        }
    }
}

#[test]
fn broadcast_gradients_return_to_their_own_shapes() {
    for device in devices() {
        let [column, row] = [[2, 1], [1, 3]].map(|shape| Var::leaf(Tensor::ones(shape, &device)));
        let gradients = (&column + &row).sum_all().backward();
        assert_close(&gradients[&column], &(column.value() * 3.0), 0.0);
        assert_close(&gradients[&row], &(row.value() * 2.0), 0.0);
    }
}

#[test]
fn a_gradient_that_two_inputs_share_is_not_changed_in_place() {
    let [a, b] = [(); 2].map(|()| Var::leaf(Tensor::ones([4], &Device::cpu())));
    let earlier = &a * 5.0;
    let gradients = ((&a + &b) * 2.0 + earlier).sum_all().backward();
    assert_eq!(gradients[&a].to_vec::<f32>().unwrap(), [7.0; 4]);
    assert_eq!(gradients[&b].to_vec::<f32>().unwrap(), [2.0; 4]);
}

#[test]
fn passes_accumulate_in_the_callers_tensor_and_dtype() {
    let (x, total) = (Var::leaf(Tensor::ones([2], &Device::cpu())), Tensor::zeros([3], &Device::cpu()));
    let mut gradients = Gradients::default();
    gradients.accumulate_in(&x, total.slice(0, 1..3));
    for factor in [2.0, 3.0] {
        (x.cast(DType::Bf16) * factor).sum_all().backward_into(&mut gradients);
    }
    assert_eq!(total.to_vec::<f32>().unwrap(), [0.0, 5.0, 5.0]);
}

#[test]
fn a_chain_of_100_000_ops_goes_backward_and_drops() {
    let x = Var::leaf(Tensor::ones([], &Device::cpu()));
    let chain = (0..100_000).fold(x.clone(), |sum, _| sum + &x);
    assert_eq!(chain.clone().backward()[&x].item().unwrap(), 100_001.0);
    drop(chain);
}

#[test]
fn no_grad_records_nothing_and_nests() {
    let x = Var::leaf(Tensor::ones([2], &Device::cpu()));
    let (outer, inner) = no_grad(|| (x.exp(), with_grad(|| x.exp())));
    assert!(!outer.needs_gradient() && inner.needs_gradient() && x.exp().needs_gradient());
}
