//! The ladder of layer normalisation: `(x − μ) / √(σ² + ε) · gain + bias` over each row of `x: [rows, width]`.

use atumpan_tensor::fused::Norm;

use atumpan_tensor::{Device, Rng, Tensor};

use super::team::{ByTeams, Team, TeamRow, gigabytes};
use super::{Ladder, Rung};
use crate::kernels::{Variants, layer_norm};
use crate::ptx::*;

const EPSILON: f32 = 1e-5;

pub const LADDER: Ladder = Ladder {
    name: "layer_norm",
    rungs: &[
        Rung {
            name: NAIVE.name,
            lesson: "One thread has one row, so each lane's read needs a transaction of its own.",
            oldest_target: Target::Sm61,
            run: |gpu, inputs| NAIVE.run(gpu, inputs),
        },
        Rung {
            name: COALESCED.name,
            lesson: "A block shares a row, so that reads are coalesced, but each sum waits at 9 barriers.",
            oldest_target: Target::Sm61,
            run: |gpu, inputs| COALESCED.run(gpu, inputs),
        },
        Rung {
            name: SHUFFLES.name,
            lesson: "A row is short, so one warp takes it, and adds up by shuffles with no barrier at all.",
            oldest_target: Target::Sm61,
            run: |gpu, inputs| SHUFFLES.run(gpu, inputs),
        },
        Rung {
            name: "layer_norm_4_registers",
            lesson: "The warp keeps its row in registers, so that it reads the row once, not three times.",
            oldest_target: Target::Sm61,
            run: |gpu, inputs| {
                layer_norm::forward(gpu, &inputs[0], &inputs[1], Some(&inputs[2]), Norm::centred(EPSILON))
            },
        },
    ],
    inputs,
    definition: |inputs| {
        layer_norm::normalize(&inputs[0], Norm::centred(EPSILON)).0 * &inputs[1] + &inputs[2]
    },
    benchmark_size: [65_536, 512, 1],
    work: gigabytes,
};

const NAIVE: ByTeams = ByTeams { name: "layer_norm_1_naive", team: Team::Thread, body: three_passes };
const COALESCED: ByTeams =
    ByTeams { name: "layer_norm_2_coalesced", team: Team::SharedMemory, body: three_passes };
const SHUFFLES: ByTeams = ByTeams { name: "layer_norm_3_shuffles", team: Team::Warp, body: three_passes };

fn three_passes(row: TeamRow) {
    let (gain, bias, width) = (input::<f32>("gain"), input::<f32>("bias"), row.width.to::<f32>());
    let mean = row.fold(0.0, |a, b| a + b, |x| x) / width;
    let variance = row.fold(0.0, |a, b| a + b, |x| (x - mean) * (x - mean)) / width;
    let scale = (variance + EPSILON).sqrt().recip();
    row.for_each(|column, x| {
        row.out.at(column).store((x - mean) * scale * gain.at(column).load() + bias.at(column).load());
    });
}

/// `[x, gain, bias]`.
fn inputs([rows, width, _]: [usize; 3], seed: u64, device: &Device) -> Vec<Tensor> {
    let rng = &mut Rng::with_seed(seed);
    [&[rows, width][..], &[width], &[width]].map(|shape| Tensor::normal(shape, 1.0, rng, device)).into()
}

pub fn variants() -> Variants {
    [NAIVE, COALESCED, SHUFFLES].map(|kernel| Box::new(kernel) as _).into()
}
