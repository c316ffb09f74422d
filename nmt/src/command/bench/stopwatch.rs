//! Timing a piece of work, and printing its line.

use std::time::{Duration, Instant};

use atumpan_nmt::Result;
use atumpan_tensor::Device;

use crate::output::print;

/// A timed run lasts at least this long, unless `--repeats` says otherwise.
const LEAST_TIME: Duration = Duration::from_millis(30);
const RUNS: usize = 3;

#[derive(clap::Args)]
pub struct Stopwatch {
    /// Divide every size by this
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    shrink: u16,
    /// The calls in each timed run [default: enough for 30 ms]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    repeats: Option<u16>,
    /// Print a JSON object for each line
    #[arg(long)]
    json: bool,
}

/// How much work one call is.
#[derive(Clone, Copy)]
pub struct Work {
    pub amount: f64,
    /// Such as GFLOP or GB.
    pub unit: &'static str,
    /// The most units a second that the device can do, if that is known.
    pub ceiling: Option<f64>,
}

impl Stopwatch {
    pub fn shrunk<const N: usize>(&self, size: [usize; N]) -> [usize; N] {
        size.map(|side| side.div_ceil(self.shrink.into()))
    }

    /// The time of one call, in the best of three runs.
    pub fn seconds(&self, device: &Device, work: &mut dyn FnMut()) -> Result<f64> {
        let repeats = self.warm_up(device, work)?;
        best_run(device, &mut || (0..repeats).for_each(|_| work()))
            .map(|seconds| seconds / f64::from(repeats))
    }

    /// The same, but on a GPU the calls are one graph, so that the host's time does not count.
    pub fn kernel_seconds(&self, device: &Device, work: &mut dyn FnMut()) -> Result<f64> {
        let Some(recorder) = device.recorder() else { return self.seconds(device, work) };
        let repeats = self.warm_up(device, work)?.min(100);
        let graph = recorder.record(&mut || (0..repeats).for_each(|_| work()));
        let replay = &mut || assert!(graph.replay(), "nothing has written the operands");
        best_run(device, replay).map(|seconds| seconds / f64::from(repeats))
    }

    /// The first call loads kernels and takes memory. The second shows how many calls a run needs.
    fn warm_up(&self, device: &Device, work: &mut dyn FnMut()) -> Result<u32> {
        one_run(device, work)?;
        let enough = |seconds: f64| (LEAST_TIME.as_secs_f64() / seconds).ceil().min(1e5) as u32;
        self.repeats.map_or_else(|| one_run(device, work).map(enough), |repeats| Ok(repeats.into()))
    }

    pub fn report(&self, name: &str, size: &[usize], seconds: f64, work: Work, remark: &str) -> Result<()> {
        let (rate, unit) = (work.amount / seconds, work.unit);
        let share = work.ceiling.map(|ceiling| rate / ceiling);
        if self.json {
            let line = serde_json::json!({
                "name": name, "size": size, "seconds": seconds, "rate": rate, "unit": unit, "share_of_ceiling": share,
            });
            return print(line);
        }
        let share = share.map_or(String::new(), |share| format!("{:3.0}% of the ceiling", 100.0 * share));
        let (size, microseconds, unit) = (format!("{size:?}"), seconds * 1e6, format!("{unit}/s"));
        print(
            format!("{name:28} {size:19} {microseconds:11.1} µs {rate:9.1} {unit:7} {share} {remark}")
                .trim_end(),
        )
    }
}

fn one_run(device: &Device, work: &mut dyn FnMut()) -> Result<f64> {
    let start = Instant::now();
    work();
    device.synchronize()?;
    Ok(start.elapsed().as_secs_f64())
}

fn best_run(device: &Device, work: &mut dyn FnMut()) -> Result<f64> {
    (0..RUNS).try_fold(f64::INFINITY, |best, _| Ok(best.min(one_run(device, work)?)))
}
