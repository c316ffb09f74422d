//! The fastest that a card multiplies: the products' instructions, with no memory behind them.

use atumpan_tensor::{DType, Precision};

use super::{Kernel, Variants};
use crate::ptx::*;
use crate::{Gpu, arguments};

const THREADS: u32 = 256;
/// Independent groups of four sums, which hide an instruction's latency.
const GROUPS: usize = 8;

/// Returns how many multiplications and additions it has queued.
pub fn multiply_in_registers(gpu: &Gpu, rounds: usize) -> f64 {
    let on_tensor_cores = gpu.precision == Precision::Bf16;
    let blocks = 2 * gpu.card().multiprocessors as usize;
    gpu.launch(
        &Ceiling { on_tensor_cores },
        [blocks, 1, 1],
        &arguments![None::<&atumpan_tensor::Tensor>, rounds],
    );
    let per_group = if on_tensor_cores { 16 * 8 * 16 / WARP as usize } else { 4 };
    2.0 * (blocks * THREADS as usize * GROUPS * per_group) as f64 * rounds as f64
}

struct Ceiling {
    on_tensor_cores: bool,
}

impl Kernel for Ceiling {
    fn name(&self) -> String {
        format!("ceiling_{}", if self.on_tensor_cores { "bf16" } else { "f32" })
    }

    fn oldest_target(&self) -> Target {
        if self.on_tensor_cores { Target::Sm80 } else { Target::Sm61 }
    }

    fn threads(&self) -> u32 {
        THREADS
    }

    fn body(&self) {
        let (out, rounds) = (output::<f32>("out"), parameter::<u32>("rounds"));
        let groups: [[Variable<f32>; 4]; GROUPS] =
            std::array::from_fn(|group| std::array::from_fn(|i| variable((4 * group + i) as f32)));
        let (word, factor) = (thread(), thread().to::<f32>());
        for_range(0, rounds, 1, |_| {
            for sums in groups {
                if self.on_tensor_cores {
                    mma(DType::Bf16, [word; 4], [word; 2], sums);
                } else {
                    sums.iter().for_each(|sum| sum.add_product(factor, factor));
                }
            }
        });
        // No sum is negative, so nothing is stored. But the compiler cannot know, and has to keep the work.
        let total = groups.as_flattened().iter().fold(factor, |total, sum| total + sum.get());
        out.store_if(total.lt(0.0), total);
    }
}

pub fn variants() -> Variants {
    [false, true].map(|on_tensor_cores| Box::new(Ceiling { on_tensor_cores }) as _).into()
}
