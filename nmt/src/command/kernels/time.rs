//! `nmt kernels time`.

use atumpan_cuda::Gpu;
use atumpan_cuda::ladder::LADDERS;
use atumpan_nmt::device::Place;
use atumpan_nmt::{Error, Result};

use crate::bench::{Stopwatch, Work};
use crate::compute::Compute;
use crate::output::log;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    stopwatch: Stopwatch,
    #[command(flatten)]
    compute: Compute,
}

pub fn run(Arguments { stopwatch, compute }: Arguments) -> Result<()> {
    let device = compute.start()?;
    let Some(gpu) = Gpu::of(&device).filter(|_| !matches!(compute.choice().place, Place::Emulator(_))) else {
        return Err(Error::Invalid(format!(
            "only a GPU can time kernels, and this is {device}; use --device cuda"
        )));
    };
    log(format_args!("timing on {device}"));
    for ladder in LADDERS {
        let size = stopwatch.shrunk(ladder.benchmark_size);
        let (inputs, (amount, unit)) = ((ladder.inputs)(size, 1, &device), (ladder.work)(size));
        for rung in ladder.rungs.iter().filter(|rung| gpu.target() >= rung.oldest_target) {
            let seconds = stopwatch.kernel_seconds(&device, &mut || drop((rung.run)(gpu, &inputs)))?;
            stopwatch.report(rung.name, &size, seconds, Work { amount, unit, ceiling: None }, rung.lesson)?;
        }
    }
    Ok(())
}
