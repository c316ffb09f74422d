//! Choosing where and how to compute. Only this module and the `kernels` command know of CUDA.

use std::str::FromStr;

use atumpan_cuda::{Card, Gpu, Options};
use atumpan_tensor::cpu::{Cpu, Isa};
use atumpan_tensor::{Device, Precision};

use crate::{Error, Result};

/// Where to compute.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Place {
    /// The first GPU, if this build has the `cuda` feature and can use one. Otherwise the CPU.
    #[default]
    Auto,
    /// Vector instructions and threads.
    Cpu,
    /// Plain, slow loops to compare against.
    Reference,
    /// The GPU with this number.
    Cuda(usize),
    /// The GPU's kernels, run by the PTX emulator as this card would.
    Emulator(Card),
}

impl FromStr for Place {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let unknown =
            || Error::Invalid("the devices are auto, cpu, reference, cuda[:N] and emulator[:sm_NN]".into());
        match text.split_once(':').map_or((text, None), |(kind, detail)| (kind, Some(detail))) {
            ("auto", None) => Ok(Self::Auto),
            ("cpu", None) => Ok(Self::Cpu),
            ("reference", None) => Ok(Self::Reference),
            ("cuda", number) => number.unwrap_or("0").parse().map(Self::Cuda).map_err(|_| unknown()),
            ("emulator", architecture) => typical_card(architecture.unwrap_or("sm_80")).map(Self::Emulator),
            _ => Err(unknown()),
        }
    }
}

/// A card of an architecture such as `sm_86`.
pub fn typical_card(architecture: &str) -> Result<Card> {
    let number = architecture.strip_prefix("sm_").and_then(|number| number.parse().ok());
    number.and_then(Card::typical).ok_or_else(|| {
        let known = Card::ARCHITECTURES.map(|number| format!("sm_{number}"));
        Error::Invalid(format!("the architectures are {}", known.join(", ")))
    })
}

/// A wish for a device. The default is the fastest there is.
#[derive(Clone, Debug, Default)]
pub struct DeviceChoice {
    /// Where to compute.
    pub place: Place,
    /// `None` is bf16 if the hardware has instructions for it, and f32 otherwise.
    pub precision: Option<Precision>,
    /// Whether weights that do not learn, and their inputs, are rounded to 8 bits. Only the CPU can do that.
    pub int8: bool,
    /// The CPU's vector instructions. Without it, the widest that it has.
    pub instructions: Option<Isa>,
    /// The most of a GPU's memory to take. Without it, memory is taken as it is needed.
    pub gpu_memory_fraction: Option<f64>,
    /// Gives each tensor on a GPU an allocation of its own, so that `compute-sanitizer` sees where it ends.
    pub unpooled: bool,
}

impl DeviceChoice {
    /// The device, or why it cannot be had.
    pub fn open(&self) -> Result<Device> {
        self.open_noting(|_| {})
    }

    /// The same. If [`Place::Auto`] passes over the GPU, `note` hears why.
    pub fn open_noting(&self, note: impl FnOnce(String)) -> Result<Device> {
        if let Some(fraction) = self.gpu_memory_fraction {
            crate::error::require("the GPU memory fraction", fraction, 1e-6..=1.0)?;
        }
        let options = Options {
            precision: self.precision,
            memory_fraction: self.gpu_memory_fraction,
            pooled: !self.unpooled,
        };
        Ok(match &self.place {
            Place::Auto | Place::Cpu if self.int8 || self.instructions.is_some() => self.cpu(),
            _ if self.int8 => {
                return Err(Error::Invalid("int8 runs only on the CPU; use --device cpu".into()));
            }
            Place::Auto if cfg!(feature = "cuda") => {
                Gpu::open(0, &options).map(Device::new).unwrap_or_else(|cause| {
                    note(format!("computing on the CPU, since the GPU cannot be used: {cause}"));
                    self.cpu()
                })
            }
            Place::Auto | Place::Cpu => self.cpu(),
            Place::Reference if self.precision == Some(Precision::Bf16) => {
                return Err(Error::Invalid("the reference device has no bf16; use --device cpu".into()));
            }
            Place::Reference => Device::reference(),
            Place::Cuda(number) => Device::new(Gpu::open(*number, &options)?),
            Place::Emulator(card) => {
                Device::new(Gpu::emulated_with(card.clone(), &Options { pooled: false, ..options })?)
            }
        })
    }

    fn cpu(&self) -> Device {
        let isa = self.instructions.unwrap_or_else(Isa::best);
        let fastest = if isa.has_bf16() { Precision::Bf16 } else { Precision::F32 };
        let cpu = Cpu::new(isa, self.precision.unwrap_or(fastest));
        Device::new(if self.int8 { cpu.with_int8() } else { cpu })
    }
}
