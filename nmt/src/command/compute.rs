//! The flags that say where and how to compute.

use atumpan_nmt::device::{DeviceChoice, Place};
use atumpan_nmt::{Error, Result};
use atumpan_tensor::cpu::Isa;
use atumpan_tensor::{Device, Precision};

use crate::output::log;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum PrecisionChoice {
    /// bf16 if the hardware has instructions for it, or else f32
    Auto,
    F32,
    /// Products round their operands to bf16; sums and weights stay f32
    Bf16,
    /// For translating on the CPU: products round their operands to 8 bits
    Int8,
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
    /// Where to compute: auto, cpu, reference, cuda[:N] or emulator[:sm_NN]
    #[arg(long, default_value = "auto")]
    device: Place,
    /// The arithmetic of matrix products
    #[arg(long, default_value = "auto")]
    precision: PrecisionChoice,
    /// The CPU's vector instructions, such as avx2 [default: the widest that it has]
    #[arg(long, value_name = "NAME", value_parser = instructions)]
    instructions: Option<Isa>,
    /// Take at most this share of the GPU's memory [default: as much as is needed]
    #[arg(long, value_name = "SHARE")]
    gpu_memory_fraction: Option<f64>,
    /// Run each fused op on its definition in primitives, which is slower
    #[arg(long)]
    unfused: bool,
    #[command(flatten)]
    threads: Threads,
}

impl Compute {
    /// What the flags ask for.
    pub fn choice(&self) -> DeviceChoice {
        let precision = match self.precision {
            PrecisionChoice::Auto | PrecisionChoice::Int8 => None,
            PrecisionChoice::F32 => Some(Precision::F32),
            PrecisionChoice::Bf16 => Some(Precision::Bf16),
        };
        DeviceChoice {
            place: self.device.clone(),
            precision,
            int8: self.precision == PrecisionChoice::Int8,
            instructions: self.instructions,
            gpu_memory_fraction: self.gpu_memory_fraction,
            unpooled: false,
        }
    }

    /// Starts the threads, and returns the device.
    pub fn start(&self) -> Result<Device> {
        self.finish(self.choice().open_noting(log)?)
    }

    /// The same, for training.
    pub fn start_to_train(&self) -> Result<Device> {
        if self.precision == PrecisionChoice::Int8 {
            return Err(Error::Invalid("int8 is only for translating; train in auto, bf16 or f32".into()));
        }
        self.start()
    }

    /// The same, for `choice`. Where `auto` finds no GPU, it is the emulator.
    pub fn start_on_a_card(&self, choice: DeviceChoice) -> Result<Device> {
        if choice.place != Place::Auto {
            return self.finish(choice.open()?);
        }
        let on = |place| DeviceChoice { place, ..choice.clone() }.open();
        self.finish(on(Place::Cuda(0)).or_else(|cause| {
            log(format_args!("using the emulator: {cause}"));
            on("emulator".parse()?)
        })?)
    }

    fn finish(&self, device: Device) -> Result<Device> {
        self.threads.start()?;
        Ok(if self.unfused { device.unfused() } else { device })
    }
}

fn instructions(name: &str) -> std::result::Result<Isa, String> {
    let names = Vec::from_iter(Isa::available().iter().map(Isa::to_string));
    let place = names.iter().position(|known| known == name);
    place
        .map(|place| Isa::available()[place])
        .ok_or_else(|| format!("this processor has {}", names.join(", ")))
}
