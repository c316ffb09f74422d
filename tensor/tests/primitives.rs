//! The shared properties on each instruction set of this machine, and what is particular to the CPU.

use atumpan_tensor::testing::{assert_agree, assert_close, assert_hold, cpus, devices, primitives};
use atumpan_tensor::{DType, Device, Precision, Rng, Tensor};

#[test]
fn the_shared_properties_hold_in_f32() {
    assert_hold(primitives::ALL, &devices(), 96);
}

#[test]
fn the_shared_properties_hold_in_bf16() {
    assert_hold(primitives::ALL, &cpus(Precision::Bf16), 48);
}

#[test]
fn work_large_enough_for_threads_agrees() {
    rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap().install(|| {
        let compute = |device: &Device| {
            let x = Tensor::normal([701, 293], 1.0, &mut Rng::with_seed(1), device);
            let narrow = x.slice(0, 0..50);
            let products = [x.matmul(&narrow.t()), narrow.matmul(&x.t()), x.t().matmul(&x.slice(1, 0..40))];
            let others =
                [x.t().exp(), x.sum(1), x.sum(0), x.cast(DType::Bf16), x.top_k(3).1, &x * x.at(0, 0)];
            products.into_iter().chain(others).collect()
        };
        cpus(Precision::F32).iter().for_each(|device| assert_agree(device, 2e-4, compute));
    });
}

#[test]
fn exp_is_accurate_over_its_whole_range() {
    let inputs: Vec<f32> = (-8500..8870).map(|hundredths| hundredths as f32 / 100.0).collect();
    for device in cpus(Precision::F32) {
        for (x, y) in inputs.iter().zip(Tensor::vector(&inputs, &device).exp().to_vec::<f64>().unwrap()) {
            approx::assert_relative_eq!(y, f64::from(*x).exp(), epsilon = 0.0, max_relative = 4e-7);
        }
        let ends = Tensor::vector(&[f32::NEG_INFINITY, -200.0, 88.8, 1e30, f32::INFINITY], &device).exp();
        assert_eq!(ends.to_vec::<f32>().unwrap(), [0.0, 0.0, f32::INFINITY, f32::INFINITY, f32::INFINITY]);
    }
}

#[test]
fn a_long_sum_keeps_its_small_terms() {
    for device in cpus(Precision::F32) {
        let tenths = Tensor::full([2_000_000, 2], 0.1, DType::F32, &device);
        assert_close(&tenths.sum_all(), &tenths.scalar(400_000.0), 1e-5);
        assert_close(&tenths.sum(0), &Tensor::full([1, 2], 200_000.0, DType::F32, &device), 2e-5);
    }
}
