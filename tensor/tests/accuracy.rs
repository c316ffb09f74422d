//! How near the CPU's approximations come: its functions, and its products in 8 bits.

use atumpan_tensor::cpu::{Cpu, Isa};
use atumpan_tensor::fused::Activation;
use atumpan_tensor::testing::{Sample, assert_close, cpus, seeded, size};
use atumpan_tensor::{DType, Device, Precision, Tensor};
use proptest::prelude::*;

/// An op, what it means, and the size below which its error is absolute.
type Function = (fn(&Tensor) -> Tensor, fn(f64) -> f64, f64);

#[test]
fn functions_are_right_to_six_digits_from_tiny_to_huge() {
    let functions: [Function; 6] = [
        (Tensor::log, f64::ln, 0.0),
        (Tensor::tanh, f64::tanh, 0.0),
        (Tensor::sin, f64::sin, 0.2),
        (Tensor::cos, f64::cos, 0.2),
        (Tensor::sigmoid, |x| 1.0 / (1.0 + (-x).exp()), 1e-30),
        (
            Tensor::tanh_gelu,
            |x| 0.5 * x * (1.0 + (0.797_884_560_8 * (x + 0.044_715 * x * x * x)).tanh()),
            0.2,
        ),
    ];
    // Sorted by size, so that ordinary numbers do not share a chunk with those that take the scalar path.
    let sizes = (-90_000..88_000).map(|step| (step as f32 / 1000.0).exp());
    let numbers = Vec::from_iter(sizes.clone().chain(sizes.map(|size| -size)).chain([0.0, f32::NAN]));
    for device in cpus(Precision::F32) {
        for (index, (op, meaning, floor)) in functions.into_iter().enumerate() {
            for (&x, found) in
                numbers.iter().zip(op(&Tensor::vector(&numbers, &device)).to_vec::<f64>().unwrap())
            {
                let wanted = meaning(x.into());
                let is_near = (found - wanted).abs() <= 1e-6 * wanted.abs().max(floor) + 1e-37;
                let is_same = found == wanted || (found.is_nan() && wanted.is_nan());
                assert!(is_near || is_same, "function {index} of {x} on {device} is {found}, not {wanted}");
            }
        }
    }
}

#[test]
fn gelu_is_x_times_the_normal_distribution() {
    // Φ(x), by the midpoint rule from Φ(−8) ≈ 0.
    let (step, mut normal) = (1.0 / 4096.0, 0.0);
    let points = (1..=16 * 4096).map(|index| {
        let x = f64::from(index) * step - 8.0;
        normal += step * (-0.5 * (x - step / 2.0).powi(2)).exp() / std::f64::consts::TAU.sqrt();
        (x, x * normal)
    });
    let (x, wanted): (Vec<_>, Vec<_>) = points.unzip();
    let [x, wanted] = [x, wanted].map(|values| Tensor::vector(&values, &Device::reference()));
    assert_close(&x.gelu(), &wanted, 2e-7);
}

/// Each row on a grid of 255 values, which end at its largest.
fn rounded(x: &Tensor) -> Tensor {
    let scale = x.abs().max(1).maximum(&x.scalar(1e-30)) / 127.0;
    let whole = (x / &scale + 127.5).cast(DType::U32).cast(x.dtype()) - 127.0;
    whole * scale
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn int8_multiplies_rounded_rows_exactly(rows in size(47), depth in size(1025), outputs in size(307), seed: u64) {
        let reference = Device::reference();
        let [x, weight] = [(rows, seed), (outputs, !seed)]
            .map(|(rows, seed)| rounded(&Sample::new([rows, depth], seed).on(&reference, DType::F32)));
        let bias = Sample::new([outputs], seed).on(&reference, DType::F32);
        let expected = (x.matmul(&weight.t()) + &bias).relu();
        for isa in Isa::available() {
            let device = Device::new(Cpu::new(isa, Precision::F32).with_int8().poisoned());
            let [x, weight, bias] = [&x, &weight, &bias].map(|x| x.to_device(&device).unwrap());
            let found = device.fused(DType::F32).unwrap().linear(&x, &weight, Some(&bias), Activation::Relu, true);
            assert_close(&found, &expected, 2e-5);
        }
    }
}

#[test]
fn int8_rounds_and_lets_nan_through() {
    for isa in Isa::available() {
        let device = Device::new(Cpu::new(isa, Precision::F32).with_int8());
        let x = Tensor::new(&[127.0, 0.7, 1.0, f32::NAN], [2, 2], &device);
        let y = device.fused(DType::F32).unwrap().linear(
            &x,
            &Tensor::ones([1, 2], &device),
            None,
            Activation::Identity,
            true,
        );
        let y = y.to_vec::<f32>().unwrap();
        assert!((y[0] - 128.0).abs() < 1e-4 && y[1].is_nan(), "{y:?} on {isa}");
    }
}
