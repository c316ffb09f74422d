//! What the lessons share: the `--device` flag, and ways to draw in a terminal.

#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/pretrained/checkpoints.rs"]
mod checkpoints;
mod drawing;

use std::path::Path;

use atumpan_cuda::{Gpu, harness};
use atumpan_nmt::device::{DeviceChoice, Place};
use atumpan_tensor::{Device, Precision};
use checkpoints::Checkpoint;
use clap::Parser;
pub use drawing::{bar, draw, heading};

/// A value, or any error.
pub type Result<T = ()> = std::result::Result<T, Failure>;

/// An error's message, which is all that a failing `main` then prints.
pub struct Failure(pub String);

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

impl std::fmt::Debug for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

/// A lesson of Atumpan. Read its source beside its output.
#[derive(Parser)]
pub struct Flags {
    /// Where to compute: auto, cpu, reference, cuda[:N] or emulator[:sm_NN]
    #[arg(long, default_value = "auto")]
    device: Place,
}

impl Flags {
    /// The device, in f32, so that its numbers agree with those worked out by hand.
    pub fn open(self) -> Result<Device> {
        Ok(DeviceChoice { place: self.device, precision: Some(Precision::F32), ..Default::default() }
            .open()?)
    }
}

/// The device that the command line asks for.
pub fn device() -> Result<Device> {
    Flags::parse().open()
}

/// The same, if it runs PTX. Otherwise an emulated GPU.
pub fn card() -> Result<Device> {
    Ok(Some(device()?).filter(|device| Gpu::of(device).is_some()).unwrap_or_else(harness::emulator))
}

/// Saves a toy BERT and a toy T5 with random weights, laid out as `transformers` saves the real ones.
/// Returns their folders.
pub fn toy_bert_and_t5(folder: &Path) -> [String; 2] {
    [("bert", Checkpoint::bert()), ("t5", Checkpoint::t5(false))].map(|(name, checkpoint)| {
        checkpoint.save(&folder.join(name));
        folder.join(name).display().to_string()
    })
}
