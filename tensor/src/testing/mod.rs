//! Generators and comparisons for property tests. Enabled by the `testing` feature.

pub mod primitives;
mod property;

pub use property::{Property, assert_hold, check_cases};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::cpu::{Cpu, Isa};
use crate::{DType, Device, Precision, Rng, Tensor};

/// The same `cases` cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2020), failure_persistence: None, ..Config::default() }
}

/// A new CPU device for each instruction set of this machine, with outputs that start as NaN.
pub fn cpus(precision: Precision) -> Vec<Device> {
    Isa::available().into_iter().map(|isa| Device::new(Cpu::new(isa, precision).poisoned())).collect()
}

/// The reference backend, and [`cpus`] in f32.
pub fn devices() -> Vec<Device> {
    [vec![Device::new(crate::reference::Reference::default())], cpus(Precision::F32)].concat()
}

/// Sizes up to `most` that cross the edges of vectors, tiles and blocks: 0, 1, an edge ± 1, and primes.
pub fn size(most: usize) -> impl Strategy<Value = usize> {
    let edges =
        [4, 6, 8, 12, 16, 32, 64, 96, 256, 512, 1024].into_iter().flat_map(|edge| edge - 1..=edge + 1);
    let sizes: Vec<_> = edges.chain([0, 1, 1, 2, 23, 47, 131, 307]).filter(|&size| size <= most).collect();
    prop::sample::select(sizes)
}

/// A recipe for one random view, which can be built on any device.
#[derive(Clone, Debug)]
pub struct Sample {
    /// The shape of the view.
    pub shape: Vec<usize>,
    /// Decides the values and the strides.
    pub seed: u64,
}

impl Sample {
    /// A recipe for a view of this shape.
    pub fn new(shape: impl AsRef<[usize]>, seed: u64) -> Self {
        Self { shape: shape.as_ref().into(), seed }
    }

    /// Normal values in a view that is, by turns, contiguous, or permuted, sliced and broadcast.
    pub fn on(&self, device: &Device, dtype: DType) -> Tensor {
        self.build(device, dtype, true)
    }

    /// The same, but never broadcast, so that it can be written to.
    pub fn writable_on(&self, device: &Device, dtype: DType) -> Tensor {
        self.build(device, dtype, false)
    }

    fn build(&self, device: &Device, dtype: DType, may_broadcast: bool) -> Tensor {
        let rng = &mut Rng::with_seed(self.seed);
        if rng.bool() {
            return Tensor::normal(&self.shape, 1.0, rng, device).cast(dtype);
        }
        let mut order = Vec::from_iter(0..self.shape.len());
        rng.shuffle(&mut order);
        let kept = |&size: &usize| if may_broadcast && rng.usize(..6) == 0 { 1 } else { size };
        let kept: Vec<_> = self.shape.iter().map(kept).collect();
        let stored: Vec<_> = order.iter().map(|&axis| kept[axis] + rng.usize(..3)).collect();
        let restore: Vec<_> =
            (0..order.len()).flat_map(|axis| order.iter().position(|&at| at == axis)).collect();
        let mut view = Tensor::normal(stored, 1.0, rng, device).cast(dtype).permute(restore);
        for (axis, size) in (0..).zip(kept) {
            let start = rng.usize(..=view.size(axis) - size);
            view = view.slice(axis, start..start + size);
        }
        view.broadcast_to(&self.shape)
    }
}

/// Rounds `x` as products in this precision would, so that they have nothing left to round.
pub fn exact_in(precision: Precision, x: Tensor) -> Tensor {
    let is_rounded = precision == Precision::Bf16 && x.dtype() == DType::F32;
    if is_rounded { x.cast(DType::Bf16).cast(DType::F32) } else { x }
}

/// Panics unless `compute` gives the same tensors on `device` as on the reference backend, to `tolerance`.
#[track_caller]
pub fn assert_agree(device: &Device, tolerance: f64, compute: impl Fn(&Device) -> Vec<Tensor>) {
    for (actual, expected) in compute(device).iter().zip(&compute(&Device::reference())) {
        assert_eq!(actual.dtype(), expected.dtype());
        assert_close(actual, expected, tolerance);
    }
}

/// Random ids below `bound`.
pub fn ids(shape: impl AsRef<[usize]>, bound: usize, seed: u64, device: &Device) -> Tensor {
    let mut rng = Rng::with_seed(seed);
    let values: Vec<_> = (0..shape.as_ref().iter().product()).map(|_| rng.u32(..bound as u32)).collect();
    Tensor::new(&values, shape, device)
}

/// Panics unless the shapes are equal and each pair of values agrees, absolutely or relatively, to
/// `tolerance`. NaN never passes.
#[track_caller]
pub fn assert_close(actual: &Tensor, expected: &Tensor, tolerance: f64) {
    assert_eq!(actual.shape(), expected.shape(), "the shapes differ on {}", actual.device());
    let values = |x: &Tensor| x.to_vec::<f64>().unwrap_or_else(|fault| panic!("{fault}"));
    for (index, (found, wanted)) in values(actual).into_iter().zip(values(expected)).enumerate() {
        assert!(
            approx::relative_eq!(found, wanted, epsilon = tolerance, max_relative = tolerance),
            "element {index} of {:?} on {} is {found}, not {wanted}",
            actual.shape(),
            actual.device(),
        );
    }
}
