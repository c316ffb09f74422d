//! Seeded random tensors. They are drawn on the host, so one seed gives the same numbers on every device.

use crate::{Device, Layout, Tensor};

/// A seeded source of random numbers: `Rng::with_seed(7)`.
pub type Rng = fastrand::Rng;

impl Tensor {
    /// An f32 tensor, uniform between `low` and `high`.
    #[track_caller]
    pub fn uniform(shape: impl AsRef<[usize]>, low: f32, high: f32, rng: &mut Rng, device: &Device) -> Self {
        draw(shape.as_ref(), device, || low + (high - low) * rng.f32())
    }

    /// An f32 tensor, normal around 0.
    #[track_caller]
    pub fn normal(shape: impl AsRef<[usize]>, deviation: f32, rng: &mut Rng, device: &Device) -> Self {
        // Box and Muller's transform of two uniform numbers.
        draw(shape.as_ref(), device, || {
            let radius = (-2.0 * (1.0 - rng.f32()).ln()).sqrt();
            deviation * radius * (std::f32::consts::TAU * rng.f32()).cos()
        })
    }
}

#[track_caller]
fn draw(shape: &[usize], device: &Device, next: impl FnMut() -> f32) -> Tensor {
    let values: Vec<f32> = std::iter::repeat_with(next).take(Layout::contiguous(shape).len()).collect();
    Tensor::new(&values, shape, device)
}
