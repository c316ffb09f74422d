//! A card, real or emulated: its memory, and its queue of kernels.
#![allow(unused)]

use std::sync::Arc;

use atumpan_tensor::backend::Buffer;
use atumpan_tensor::replay::{Recorder, Recording};
use atumpan_tensor::{Device, Precision, Result, Tensor};

use crate::kernels::Kernel;
use crate::ptx::{Program, Target};

/// The limits of a card.
#[derive(Clone, Debug)]
pub struct Card {
    /// As the driver gives it.
    pub name: String,
    /// 86 for sm_86.
    pub architecture: u32,
    /// Its streaming multiprocessors.
    pub multiprocessors: u32,
    /// The most shared memory that a block can ask for.
    pub shared_bytes: u32,
    /// Its global memory.
    pub memory_bytes: u64,
}

impl Card {
    /// A typical card of an architecture: 61, 75, 80, 86, 89, 90 or 120.
    pub fn typical(architecture: u32) -> Option<Self> {
        todo!()
    }
}

/// A value for a kernel's parameter. A launch checks it against the kernel's declaration.
#[derive(Clone, Copy)]
pub enum Argument<'a> {
    /// The address of the first element.
    Tensor(&'a Tensor),
    /// For an `input` or `output` that the kernel will not touch.
    Null,
    /// For an `output::<u32>`: the device's record of faults, which `kernels::index::report_bad_id` writes.
    Faults,
    /// A size or a stride, for a `parameter::<u32>`.
    Size(usize),
    /// For a `parameter::<u32>`.
    U32(u32),
    /// For a `parameter::<u64>`.
    U64(u64),
    /// For a `parameter::<f32>`.
    F32(f32),
}

/// A list of [`Argument`]s: `arguments![x, out, x.len(), 0.5f32]`.
#[macro_export]
macro_rules! arguments {
    ($($argument:expr),* $(,)?) => { [$($crate::Argument::from($argument)),*] };
}

macro_rules! conversions {
    ($($variant:ident($type:ty)),*) => {$(
        impl<'a> From<$type> for Argument<'a> {
            fn from(value: $type) -> Self { Self::$variant(value) }
        }
    )*};
}
conversions!(Tensor(&'a Tensor), Size(usize), U32(u32), U64(u64), F32(f32));

impl<'a> From<Option<&'a Tensor>> for Argument<'a> {
    fn from(tensor: Option<&'a Tensor>) -> Self {
        tensor.map_or(Self::Null, Self::Tensor)
    }
}

/// The CUDA backend.
pub struct Gpu {
    pub(crate) precision: Precision,
}

impl Gpu {
    /// A card that the emulator plays. bf16 on a card before sm_80 is an error.
    pub fn emulated(card: Card, precision: Precision) -> Result<Self> {
        todo!()
    }

    /// The backend of this device, if it is one.
    pub fn of(device: &Device) -> Option<&Self> {
        (device.backend() as &dyn std::any::Any).downcast_ref()
    }

    /// Its limits.
    pub fn card(&self) -> &Card {
        todo!()
    }

    /// What kernels are built for.
    pub fn target(&self) -> Target {
        todo!()
    }

    /// Queues a kernel on a grid of blocks. It is built and loaded at its first launch. An empty grid does
    /// nothing. Every buffer starts at a multiple of 256 bytes.
    pub fn launch(&self, kernel: &dyn Kernel, grid: [usize; 3], arguments: &[Argument]) {
        todo!()
    }

    /// The same, for a program of the caller's.
    pub fn launch_program(&self, program: &Program, grid: [usize; 3], arguments: &[Argument]) {
        todo!()
    }

    /// What `make` makes of the view `x`, such as a bf16 copy. It is made again only after `x`'s buffer has been
    /// written.
    pub(crate) fn derived(&self, x: &Tensor, make: impl FnOnce() -> Tensor) -> Tensor {
        todo!()
    }

    /// Has the next wait return this fault, unless there is an earlier one.
    pub(crate) fn fail(&self, message: String) {
        todo!()
    }

    /// On the emulator, each launch since the last call, with what it cost. Launches are kept from the first
    /// call on.
    pub fn take_counts(&self) -> Vec<(Arc<Program>, atumpan_emulator::Counts)> {
        todo!()
    }

    pub(crate) fn new_buffer(&self, bytes: usize) -> Box<Buffer> {
        todo!()
    }
    pub(crate) fn copy_in(&self, bytes: &[u8], out: &Tensor) {
        todo!()
    }
    pub(crate) fn copy_out(&self, x: &Tensor, bytes: &mut [u8]) -> Result<()> {
        todo!()
    }
    pub(crate) fn wait(&self) -> Result<()> {
        todo!()
    }
}

impl Recorder for Gpu {
    fn record(&self, work: &mut dyn FnMut()) -> Box<dyn Recording> {
        todo!()
    }
}

impl std::fmt::Display for Gpu {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        todo!()
    }
}
