//! The ladder of the softmax: `eˣ / Σ eˣ` over each row of `x: [rows, width]`.

use atumpan_tensor::{DType, Rng, Tensor};

use super::team::{ByTeams, Team, TeamRow, gigabytes};
use super::{Ladder, Rung};
use crate::kernels::logits::row::{Row, Softmax, THREADS, threads_for};
use crate::kernels::{Kernel, Variants};
use crate::ptx::*;
use crate::{Gpu, arguments};

pub const LADDER: Ladder = Ladder {
    name: "softmax",
    rungs: &[
        Rung {
            name: NAIVE.name,
            lesson: "One thread has one row, so the lanes of a warp read from 32 places far apart.",
            oldest_target: Target::Sm61,
            run: |gpu, inputs| NAIVE.run(gpu, inputs),
        },
        Rung {
            name: COALESCED.name,
            lesson: "A block shares a row, so that a warp reads neighbours, and adds up in shared memory.",
            oldest_target: Target::Sm61,
            run: |gpu, inputs| COALESCED.run(gpu, inputs),
        },
        Rung {
            name: SHUFFLES.name,
            lesson: "Each warp first adds up by shuffles between registers, so a sum needs 2 barriers, not 9.",
            oldest_target: Target::Sm61,
            run: |gpu, inputs| SHUFFLES.run(gpu, inputs),
        },
        Rung {
            name: "softmax_4_online",
            lesson: "One pass finds both the largest value and the total, with 8 loads under way at once.",
            oldest_target: Target::Sm61,
            run: |gpu, inputs| online(gpu, &inputs[0]),
        },
    ],
    inputs: |[rows, width, _], seed, device| {
        vec![Tensor::normal([rows, width], 3.0, &mut Rng::with_seed(seed), device)]
    },
    definition: |inputs| inputs[0].softmax(1),
    benchmark_size: [2048, 32_000, 1],
    work: gigabytes,
};

const NAIVE: ByTeams = ByTeams { name: "softmax_1_naive", team: Team::Thread, body: three_passes };
const COALESCED: ByTeams =
    ByTeams { name: "softmax_2_coalesced", team: Team::SharedMemory, body: three_passes };
const SHUFFLES: ByTeams = ByTeams { name: "softmax_3_shuffles", team: Team::Shuffles, body: three_passes };

fn three_passes(row: TeamRow) {
    // With the largest value taken off, no power can overflow.
    let most = row.fold(f32::MIN, |a, b| a.max(b), |x| x);
    let scale = row.fold(0.0, |a, b| a + b, |x| (x - most).exp()).recip();
    row.for_each(|column, x| row.out.at(column).store((x - most).exp() * scale));
}

fn online(gpu: &Gpu, x: &Tensor) -> Tensor {
    let (out, [rows, width]) = (Tensor::empty(x.shape(), DType::F32, x.device()), x.dims());
    gpu.launch(&Online { threads: threads_for(width) }, [rows, 1, 1], &arguments![x, &out, width]);
    out
}

/// The two passes that the backend's cross-entropy makes. Its top-k makes the first.
struct Online {
    threads: u32,
}

impl Kernel for Online {
    fn name(&self) -> String {
        format!("softmax_4_online_{}", self.threads)
    }

    fn threads(&self) -> u32 {
        self.threads
    }

    fn body(&self) {
        let (x, out, width) = (input::<f32>("x"), output::<f32>("out"), parameter::<u32>("width"));
        let [x, out] = [x, out].map(|matrix| Row::of_block(matrix, width, self.threads));
        let Softmax { most, total } = x.softmax(|_| ());
        let scale = total.recip();
        x.scan(|logits| {
            for x in logits {
                out.first.at(x.column).store_if(x.inside, (x.value - most).exp() * scale);
            }
        });
    }
}

pub fn variants() -> Variants {
    let lower = [NAIVE, COALESCED, SHUFFLES].map(|kernel| Box::new(kernel) as _);
    lower.into_iter().chain(THREADS.map(|threads| Box::new(Online { threads }) as _)).collect()
}
