//! Choosing where and how to compute.

use atumpan_tensor::cpu::{Cpu, Isa};
use atumpan_tensor::{Device, Precision};

use crate::{Error, Result};

/// Where to compute.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Place {
    /// The fastest there is
    #[default]
    Auto,
    /// Vector instructions and threads
    Cpu,
    /// Plain, slow loops to compare against
    Reference,
}

/// A wish for a device. The default is the fastest there is.
#[derive(Clone, Debug, Default)]
pub struct DeviceChoice {
    /// Where to compute.
    pub place: Place,
    /// `None` is bf16 if the hardware has instructions for it, and f32 otherwise.
    pub precision: Option<Precision>,
}

impl DeviceChoice {
    /// The device, or why it cannot be had.
    pub fn open(&self) -> Result<Device> {
        match self.place {
            Place::Reference if self.precision == Some(Precision::Bf16) => {
                Err(Error::Invalid("the reference device has no bf16; use --device cpu".into()))
            }
            Place::Reference => Ok(Device::reference()),
            Place::Auto | Place::Cpu => Ok(self.cpu()),
        }
    }

    fn cpu(&self) -> Device {
        let isa = Isa::best();
        let fastest = if isa.has_bf16() { Precision::Bf16 } else { Precision::F32 };
        Device::new(Cpu::new(isa, self.precision.unwrap_or(fastest)))
    }
}
