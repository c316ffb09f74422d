//! `nmt kernels time`.

use std::time::Instant;

use atumpan_cuda::Gpu;
use atumpan_cuda::ladder::LADDERS;
use atumpan_nmt::device::Place;
use atumpan_nmt::{Error, Result};
use atumpan_tensor::{Device, Rng, Tensor};

use crate::compute::Compute;
use crate::output::{log, print};

/// `[tokens, inputs, outputs]` of linear maps in `small` and `medium`: attention, feed-forward and logits.
const LINEAR_MAPS: [[usize; 3]; 6] = [
    [2048, 256, 256],
    [2048, 256, 1024],
    [8192, 512, 512],
    [8192, 512, 2048],
    [8192, 2048, 512],
    [8192, 512, 8000],
];

#[derive(clap::Args)]
pub struct Arguments {
    /// Divide every size by this
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    shrink: u16,
    /// The calls in each timed graph
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..))]
    repeats: u16,
    /// Print a JSON object for each line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    compute: Compute,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let choice = arguments.compute.choice();
    let device = arguments.compute.start()?;
    let Some(gpu) = Gpu::of(&device).filter(|_| !matches!(choice.place, Place::Emulator(_))) else {
        return Err(Error::Invalid(format!(
            "only a GPU can time kernels, and this is {device}; use --device cuda"
        )));
    };
    log(format_args!("timing on {device}"));
    let shrunk = |size: [usize; 3]| size.map(|side| side.div_ceil(arguments.shrink.into()));

    for ladder in LADDERS {
        let size = shrunk(ladder.benchmark_size);
        let inputs = (ladder.inputs)(size, 1, &device);
        for rung in ladder.rungs.iter().filter(|rung| gpu.target() >= rung.oldest_target) {
            let seconds = arguments.seconds(&device, &mut || drop((rung.run)(gpu, &inputs)))?;
            arguments.report(rung.name, size, seconds, (ladder.work)(size), rung.lesson)?;
        }
    }
    for size @ [tokens, inputs, outputs] in LINEAR_MAPS.map(shrunk) {
        let [x, weight, upstream] = [[tokens, inputs], [outputs, inputs], [tokens, outputs]]
            .map(|shape| Tensor::uniform(shape, -1.0, 1.0, &mut Rng::with_seed(1), &device));
        let work = (2e-9 * (tokens * inputs * outputs) as f64, "GFLOP");
        for (name, a, b) in [
            ("forward", &x, &weight.t()),
            ("input_gradient", &upstream, &weight),
            ("weight_gradient", &upstream.t(), &x),
        ] {
            arguments.report(name, size, arguments.seconds(&device, &mut || drop(a.matmul(b)))?, work, "")?;
        }
    }
    Ok(())
}

impl Arguments {
    /// The time of one call, as part of a graph so that the host's time does not count. The best of three.
    fn seconds(&self, device: &Device, work: &mut dyn FnMut()) -> Result<f64> {
        let recorder = device.backend().recorder().expect("a GPU can record");
        // This loads the kernels, and rounds the operands if products are in bf16.
        work();
        let graph = recorder.record(&mut || (0..self.repeats).for_each(|_| work()));
        device.synchronize()?;
        (0..3).try_fold(f64::INFINITY, |best, _| {
            let start = Instant::now();
            assert!(graph.replay(), "nothing has written the operands");
            device.synchronize()?;
            Ok(best.min(start.elapsed().as_secs_f64() / f64::from(self.repeats)))
        })
    }

    fn report(
        &self,
        name: &str,
        size: [usize; 3],
        seconds: f64,
        (work, unit): (f64, &str),
        lesson: &str,
    ) -> Result<()> {
        let (microseconds, rate) = (seconds * 1e6, work / seconds);
        if self.json {
            return print(
                serde_json::json!({ "name": name, "size": size, "seconds": seconds, "rate": rate, "unit": unit }),
            );
        }
        let size = format!("{size:?}");
        print(format!("{name:28} {size:19} {microseconds:9.1} µs {rate:9.1} {unit}/s  {lesson}").trim_end())
    }
}
