//! The flags that say where and how to compute.

use atumpan_nmt::device::{DeviceChoice, Place};
use atumpan_nmt::{Error, Result};
use atumpan_tensor::{Device, Precision};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum PrecisionChoice {
    /// bf16 if the hardware has instructions for it, or else f32
    Auto,
    F32,
    /// Products round their operands to bf16; sums and weights stay f32
    Bf16,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Computing")]
pub struct Threads {
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

impl Threads {
    pub fn start(&self) -> Result<()> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads.map_or(0, usize::from));
        pool.build_global().map_err(|cause| Error::Invalid(format!("cannot start the threads: {cause}")))
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Computing")]
pub struct Compute {
    /// Where to compute
    #[arg(long, default_value = "auto")]
    device: Place,
    /// The arithmetic of matrix products
    #[arg(long, default_value = "auto")]
    precision: PrecisionChoice,
    /// Run each fused op on its definition in primitives, which is slower
    #[arg(long)]
    unfused: bool,
    #[command(flatten)]
    threads: Threads,
}

impl Compute {
    /// Starts the threads, and returns the device.
    pub fn start(&self) -> Result<Device> {
        self.threads.start()?;
        let precision = match self.precision {
            PrecisionChoice::Auto => None,
            PrecisionChoice::F32 => Some(Precision::F32),
            PrecisionChoice::Bf16 => Some(Precision::Bf16),
        };
        let device = DeviceChoice { place: self.device, precision }.open()?;
        Ok(if self.unfused { device.unfused() } else { device })
    }
}
