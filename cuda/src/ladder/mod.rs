//! Ladders of kernels. Each climbs from the plainest kernel for an op to the one that the backend runs, one idea
//! at a time.

mod layer_norm;
mod product;
mod softmax;
mod team;

use atumpan_tensor::testing::{assert_close, check_cases, size};
use atumpan_tensor::{Device, Tensor};
use proptest::prelude::any;

use crate::Gpu;
use crate::kernels::Variants;
use crate::ptx::Target;

/// One way to compute a ladder's op.
pub struct Rung {
    /// Such as `product_1_naive`.
    pub name: &'static str,
    /// One sentence: what this rung changes, and why.
    pub lesson: &'static str,
    /// The oldest cards that have its instructions.
    pub oldest_target: Target,
    /// Queues its kernels on the ladder's inputs.
    pub run: fn(&Gpu, &[Tensor]) -> Tensor,
}

/// An op, and ever faster ways to compute it.
pub struct Ladder {
    /// Such as `product`.
    pub name: &'static str,
    /// The slowest comes first.
    pub rungs: &'static [Rung],
    /// Random inputs. An op on one matrix takes its rows and columns from the first two sizes.
    pub inputs: fn(size: [usize; 3], seed: u64, &Device) -> Vec<Tensor>,
    /// The op in primitives.
    pub definition: fn(&[Tensor]) -> Tensor,
    /// The size at which rungs are timed.
    pub benchmark_size: [usize; 3],
    /// How much work a size is, and in what unit, such as GFLOP or GB.
    pub work: fn([usize; 3]) -> (f64, &'static str),
}

/// Every ladder.
pub const LADDERS: &[Ladder] = &[product::LADDER, softmax::LADDER, layer_norm::LADDER];

/// Holds a rung to its ladder's definition, on seeded sizes that cross the edges of tiles. A failure names its
/// cause and the smallest case found.
pub fn check(ladder: &Ladder, rung: &Rung, device: &Device, cases: u32) -> Result<(), String> {
    let Some(gpu) = Gpu::of(device).filter(|gpu| gpu.target() >= rung.oldest_target) else {
        let architecture = rung.oldest_target.architecture();
        return Err(format!("{} needs a card of sm_{architecture} or later, not {device}", rung.name));
    };
    let inputs = ([size(131), size(513), size(131)], any::<u64>());
    check_cases(cases, "size, seed", inputs, |(size, seed)| {
        let expected = (ladder.definition)(&(ladder.inputs)(size, seed, &Device::reference()));
        assert_close(&(rung.run)(gpu, &(ladder.inputs)(size, seed, device)), &expected, 1e-4);
    })
}

/// The kernels that only the ladders launch.
pub fn variants() -> Variants {
    let families = [product::variants, softmax::variants, layer_norm::variants];
    families.into_iter().flat_map(|variants| variants()).collect()
}
