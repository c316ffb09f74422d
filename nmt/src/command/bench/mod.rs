//! `nmt bench`.

mod ops;
mod products;
mod steps;
mod stopwatch;

use atumpan_nmt::Result;
use atumpan_nmt::device::Place;
use atumpan_tensor::{Device, Rng, Tensor};
pub use stopwatch::{Stopwatch, Work};

use crate::compute::Compute;
use crate::output::log;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Section {
    /// Matrix products at the models' shapes
    Products,
    /// The other tensor ops, and autograd's own cost
    Ops,
    /// Whole steps of training and of decoding
    Steps,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// What to time [default: everything]
    sections: Vec<Section>,
    #[command(flatten)]
    stopwatch: Stopwatch,
    #[command(flatten)]
    compute: Compute,
}

/// A device with its measured ceilings.
struct Bench {
    device: Device,
    stopwatch: Stopwatch,
    /// int8 serves only decoding.
    can_train: bool,
    /// In GFLOP/s and in GB/s.
    arithmetic: Option<f64>,
    memory: Option<f64>,
}

pub fn run(Arguments { sections, stopwatch, compute }: Arguments) -> Result<()> {
    let (device, choice) = (compute.start()?, compute.choice());
    log(format_args!("timing on {device}"));
    if matches!(choice.place, Place::Emulator(_)) {
        log("these are the emulator's times, which say nothing about a GPU; --shrink 64 shortens them");
    }
    let mut bench = Bench { device, stopwatch, can_train: !choice.int8, arithmetic: None, memory: None };
    // Inside the pool, as a model's ops are.
    rayon::scope(|_| {
        bench.measure_ceilings()?;
        let all = [
            (Section::Products, products::run as fn(&Bench) -> _),
            (Section::Ops, ops::run),
            (Section::Steps, steps::run),
        ];
        let mut chosen =
            all.into_iter().filter(|(section, _)| sections.is_empty() || sections.contains(section));
        chosen.try_for_each(|(_, run)| run(&bench))
    })
}

impl Bench {
    fn measure_ceilings(&mut self) -> Result<()> {
        let (device, stopwatch) = (&self.device, &self.stopwatch);
        let ceiling = |name, size: &[usize], work: Work, call: &mut dyn FnMut()| {
            let seconds = stopwatch.kernel_seconds(device, call)?;
            stopwatch.report(name, size, seconds, work, "").map(|()| Some(work.amount / seconds))
        };
        let rounds = stopwatch.shrunk([256, 256]).iter().product();
        let multiply = || device.backend().multiply_in_registers(rounds);
        if let Some(operations) = multiply() {
            self.arithmetic =
                ceiling("arithmetic ceiling", &[], self.flop(operations), &mut || _ = multiply())?;
        }
        // Far more than any cache holds.
        let large = Tensor::ones(stopwatch.shrunk([1 << 13, 1 << 14]), device);
        self.memory =
            ceiling("memory ceiling", large.shape(), self.numbers(large.len()), &mut || drop(large.sum(1)))?;
        Ok(())
    }

    fn flop(&self, operations: f64) -> Work {
        Work { amount: operations * 1e-9, unit: "GFLOP", ceiling: self.arithmetic }
    }

    /// Reading or writing this many f32.
    fn numbers(&self, count: usize) -> Work {
        Work { amount: count as f64 * 4e-9, unit: "GB", ceiling: self.memory }
    }

    fn random(&self, shape: impl AsRef<[usize]>) -> Tensor {
        Tensor::uniform(shape, 0.1, 1.0, &mut Rng::with_seed(1), &self.device)
    }

    fn time_kernel(&self, name: &str, size: &[usize], work: Work, call: &mut dyn FnMut()) -> Result<()> {
        self.stopwatch.report(name, size, self.stopwatch.kernel_seconds(&self.device, call)?, work, "")
    }
}
