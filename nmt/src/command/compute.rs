//! The flags that say where and how to compute.

use atumpan_nmt::{Error, Result};
use atumpan_tensor::cpu::{Cpu, Isa};
use atumpan_tensor::{Device, Precision};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum DeviceChoice {
    /// The fastest there is
    Auto,
    /// Vector instructions and threads
    Cpu,
    /// Plain, slow loops to compare against
    Reference,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum PrecisionChoice {
    /// bf16 if the processor has instructions for it, or else f32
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
    device: DeviceChoice,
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
        let isa = Isa::best();
        let wants_bf16 = self.precision == PrecisionChoice::Bf16;
        let uses_bf16 = wants_bf16 || (self.precision == PrecisionChoice::Auto && isa.has_bf16());
        let device = match self.device {
            DeviceChoice::Reference if wants_bf16 => {
                return Err(Error::Invalid("the reference device has no bf16; use --device cpu".into()));
            }
            DeviceChoice::Reference => Device::reference(),
            DeviceChoice::Auto | DeviceChoice::Cpu => {
                Device::new(Cpu::new(isa, if uses_bf16 { Precision::Bf16 } else { Precision::F32 }))
            }
        };
        Ok(if self.unfused { device.unfused() } else { device })
    }
}
