//! A card, real or emulated: its memory, and its queue of kernels.

mod arguments;
mod buffer;
mod card;
mod launch;
mod memory;
mod pool;
mod queue;
mod recording;

use std::sync::{Arc, Mutex};

pub use arguments::Argument;
use atumpan_tensor::{Device, Error, Precision, Result};
pub use card::Card;
use launch::Library;
use memory::Memory;
pub use queue::Statistics;
use queue::{Queue, SharedQueue, lock};

use crate::driver::{self, Driver, Emulated};
use crate::ptx::{Program, Target};

/// How to use a card.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Of products. `None` is bf16 from sm_80 on, and f32 before.
    pub precision: Option<Precision>,
    /// The most of the card's memory that tensors may take, above 0 and up to 1.
    pub memory_fraction: Option<f64>,
    /// If not, each tensor is an allocation of its own. That is slow, but shows `compute-sanitizer` where it
    /// ends.
    pub pooled: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { precision: None, memory_fraction: None, pooled: true }
    }
}

/// The CUDA backend.
pub struct Gpu {
    pub(crate) precision: Precision,
    card: Card,
    target: Target,
    emulated: bool,
    library: Mutex<Library>,
    queue: SharedQueue,
}

impl Gpu {
    /// The card with this number, through NVIDIA's driver. Without the `cuda` feature this is an error.
    pub fn open(ordinal: usize, options: &Options) -> Result<Self> {
        let (driver, card) = driver::open(ordinal)?;
        Self::new(driver, card, options)
    }

    /// A card that the emulator plays. bf16 on a card before sm_80 is an error.
    pub fn emulated(card: Card, precision: Precision) -> Result<Self> {
        Self::emulated_with(
            card,
            &Options { precision: Some(precision), memory_fraction: None, pooled: false },
        )
    }

    /// The same, with all the options. In a pool, the emulator cannot see where one tensor ends.
    pub fn emulated_with(card: Card, options: &Options) -> Result<Self> {
        Ok(Self { emulated: true, ..Self::new(Box::new(Emulated::new(card.architecture)), card, options)? })
    }

    fn new(driver: Box<dyn Driver>, card: Card, options: &Options) -> Result<Self> {
        let Card { name, architecture, .. } = &card;
        let refuse = |message| Err(Error::Device(message));
        let Some(target) = Target::for_architecture(*architecture) else {
            return refuse(format!(
                "the {name} is sm_{architecture}, and the kernels need sm_61 or later: use --device cpu"
            ));
        };
        let best = if target >= Target::Sm80 { Precision::Bf16 } else { Precision::F32 };
        let precision = options.precision.unwrap_or(best);
        if precision == Precision::Bf16 && best == Precision::F32 {
            return refuse(format!(
                "the {name} is sm_{architecture}, and bf16 needs sm_80: use --precision f32"
            ));
        }
        let fraction = options.memory_fraction.unwrap_or(1.0);
        if !(fraction > 0.0 && fraction <= 1.0) {
            return refuse(format!("--gpu-memory-fraction must be above 0 and at most 1, not {fraction}"));
        }
        let memory = Memory::new((card.memory_bytes as f64 * fraction) as u64, options.pooled);
        let queue = Arc::new(Mutex::new(Queue::new(driver, memory)?));
        Ok(Self { precision, card, target, emulated: false, library: Mutex::default(), queue })
    }

    /// The backend of this device, if it is one.
    pub fn of(device: &Device) -> Option<&Self> {
        (device.backend() as &dyn std::any::Any).downcast_ref()
    }

    /// Its limits.
    pub fn card(&self) -> &Card {
        &self.card
    }

    /// What kernels are built for.
    pub fn target(&self) -> Target {
        self.target
    }

    /// What it has done so far, and the memory that it holds.
    pub fn statistics(&self) -> Statistics {
        lock(&self.queue).statistics()
    }

    /// On the emulator, each launch since the last call, with what it cost. Launches are kept from the first
    /// call on.
    pub fn take_counts(&self) -> Vec<(Arc<Program>, atumpan_emulator::Counts)> {
        lock(&self.queue).driver.take_counts()
    }

    /// Has the next wait return this fault, unless there is an earlier one.
    pub(crate) fn fail(&self, message: String) {
        self.report(Error::Device(message));
    }

    fn report(&self, error: Error) {
        self.with_draft(|draft| _ = draft.fault.get_or_insert(error.clone()));
        lock(&self.queue).report(Err(error));
    }
}

impl std::fmt::Display for Gpu {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let precision = if self.precision == Precision::Bf16 { "bf16" } else { "f32" };
        let emulated = if self.emulated { "emulated " } else { "" };
        write!(f, "{emulated}{} (sm_{}, {precision})", self.card.name, self.card.architecture)
    }
}
