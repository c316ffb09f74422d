//! The elementwise kernels on the values that random ones never reach: the special, the tiny and the huge.

use atumpan_tensor::backend::Error;
use atumpan_tensor::{DType, Device, Precision, Tensor};

use crate::emulated;

const DTYPES: [DType; 5] = [DType::F32, DType::Bf16, DType::F16, DType::F64, DType::U32];

/// Each with both signs, and NaN.
fn signed(magnitudes: &[f64], dtype: DType, device: &Device) -> Tensor {
    let values: Vec<_> = magnitudes.iter().flat_map(|&x| [x, -x]).chain([f64::NAN]).collect();
    Tensor::vector(&values, device).cast(dtype)
}

/// Holds a card to the reference, by a relative tolerance alone. Here NaN, ∞ and the sign of 0 must match too.
#[track_caller]
fn assert_alike(tolerance: f64, compute: impl Fn(&Device) -> Vec<Tensor>) {
    let (actual, expected) = (compute(&emulated(61, Precision::F32)), compute(&Device::reference()));
    for (result, (actual, expected)) in actual.iter().zip(&expected).enumerate() {
        let [actual, expected] = [actual, expected].map(|x| x.to_vec::<f64>().unwrap());
        assert_eq!(actual.len(), expected.len());
        for (index, (found, wanted)) in actual.into_iter().zip(expected).enumerate() {
            let is_same = found.to_bits() == wanted.to_bits() || (found.is_nan() && wanted.is_nan());
            let is_near = (found / wanted - 1.0).abs() <= tolerance;
            assert!(is_same || is_near, "element {index} of result {result} is {found}, not {wanted}");
        }
    }
}

#[test]
fn casts_and_fills_round_as_the_reference_does() {
    // Two ties of bf16 and two of f16, then the edges of each dtype's range.
    let ties = [257.0, 259.0, 2049.0, 2051.0];
    let edges =
        [0.0, 1e-40, 3e-8, 0.75, 65_520.0, 16_777_217.0, 4_294_967_295.0, 5e9, 3.4e38, 1e39, f64::INFINITY];
    assert_alike(0.0, |device| {
        let sources = DTYPES.map(|from| signed(&[&ties[..], &edges].concat(), from, device));
        let casts = sources.iter().flat_map(|x| DTYPES.map(|to| x.cast(to)));
        let values = [-0.0, -3.0, 0.1, 16_777_217.0, f64::NAN].into_iter();
        casts
            .chain(values.flat_map(|value| DTYPES.map(|dtype| Tensor::full([4], value, dtype, device))))
            .collect()
    });
}

#[test]
fn functions_keep_their_relative_accuracy_at_both_ends() {
    assert_alike(2e-6, |device| {
        let x = signed(
            &[0.0, 1e-30, 1e-5, 0.124, 0.126, 1.0, 9.0, 61.7, 86.9, 200.0, f64::INFINITY],
            DType::F32,
            device,
        );
        let angles = signed(&[0.0, 1e-20, 0.124, 1.0, 1000.0, 1e6, 1e8, f64::INFINITY], DType::F32, device);
        vec![x.exp(), x.tanh(), x.sigmoid(), x.log(), x.sqrt(), x.relu(), angles.sin(), angles.cos()]
    });
}

#[test]
fn pow_has_its_special_cases_and_takes_large_exponents() {
    assert_alike(1e-6, |device| {
        let bases = signed(&[0.0, 0.5, 0.999, 1.0, 1.41, 3.0, 1e12, f64::INFINITY], DType::F32, device);
        let exponents = signed(&[0.0, 0.5, 1.0, 2.0, 3.0, 30_001.0, 1e30, f64::INFINITY], DType::F32, device);
        vec![bases.unsqueeze(1).pow(&exponents), bases.scalar(1e-42).pow(&bases.scalar(0.5))]
    });
}

#[test]
fn arithmetic_on_ids_and_f64_is_exact() {
    assert_alike(0.0, |device| {
        let each = |dtype| {
            let b = signed(&[0.0, 0.1, 1.0, 3.0, 20.0, 65_537.0, 4_294_967_295.0], dtype, device);
            let a = b.unsqueeze(1);
            let (sum, finite) = (&a + &b, a.slice(0, 0..b.len() - 1));
            sum.mul_in_place(&b);
            let own = if dtype == DType::U32 {
                vec![a.pow(&b), b.top_k(5).1]
            } else {
                vec![-&b, b.sqrt(), b.abs()]
            };
            let choices = vec![a.maximum(&b), a.minimum(&b), a.less(&b), a.equal(&b), a.select(&b, &a)];
            [vec![sum, &a - &b, &a / &b, finite.max(0), finite.slice(0, 4..12).sum(0)], choices, own].concat()
        };
        [each(DType::U32), each(DType::F64)].concat()
    });
}

#[test]
fn what_has_no_f64_kernel_says_to_use_the_cpu() {
    let x = Tensor::vector(&[1.0, 2.0], &emulated(61, Precision::F32));
    type Op = fn(&Tensor) -> Tensor;
    let ops: [(&str, Op); 3] = [("exp", Tensor::exp), ("pow", |x| x.pow(x)), ("top_k", |x| x.argmax(0))];
    for (name, op) in ops {
        let Err(Error::Device(message)) = op(&x).to_vec::<f64>() else { panic!("{name} did not fail") };
        assert!(message.contains(name) && message.contains("use the CPU"), "{message}");
    }
}

#[test]
fn top_k_orders_special_values_and_ties() {
    assert_alike(0.0, |device| {
        let x = signed(&[0.0, 1.0, f64::INFINITY, 0.0, f64::NAN, 1e-42], DType::F32, device);
        let long = x.broadcast_to([25, x.len()]).reshape([25 * x.len()]);
        vec![x.top_k(x.len()).1, long.top_k(long.len()).1]
    });
}
