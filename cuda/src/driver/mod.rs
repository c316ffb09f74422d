//! What runs PTX: NVIDIA's driver, or the emulator. Everything above this trait is the same for both.

mod emulated;
#[cfg(feature = "cuda")]
mod nvidia;

use std::sync::Arc;

use atumpan_emulator::Counts;
use atumpan_tensor::Result;
pub use emulated::Emulated;
#[cfg(feature = "cuda")]
pub use nvidia::open;

use crate::ptx::Program;

/// One start of a kernel.
pub struct Launch {
    /// What [`Driver::load`] returned.
    pub kernel: usize,
    pub grid: [u32; 3],
    /// The bits of each argument.
    pub arguments: Vec<u64>,
}

/// One card's memory and queue. Work happens in the order of the calls, but maybe after they return.
pub trait Driver: Send {
    /// An address that is a multiple of 256, or `None` if the card is full.
    fn allocate(&mut self, bytes: u64) -> Result<Option<u64>>;
    /// Frees an allocation, once the queued work has no more use for it.
    fn free(&mut self, address: u64) -> Result<()>;
    /// Queues a copy of what `bytes` holds now.
    fn upload(&mut self, bytes: &[u8], address: u64) -> Result<()>;
    /// Waits for all queued work, and fills each slice from its address.
    fn download(&mut self, copies: &mut [(u64, &mut [u8])]) -> Result<()>;

    /// Compiles a kernel, and returns its number.
    fn load(&mut self, program: &Arc<Program>) -> Result<usize>;
    /// Queues a kernel.
    fn launch(&mut self, launch: &Launch) -> Result<()>;

    /// Makes a graph of launches without running them, and returns its number.
    fn capture(&mut self, launches: Vec<Launch>) -> Result<usize>;
    /// Queues a graph.
    fn replay(&mut self, graph: usize) -> Result<()>;
    /// Frees a graph.
    fn forget(&mut self, graph: usize);

    /// What each launch since the last call cost, if the driver can count that.
    fn take_counts(&mut self) -> Vec<(Arc<Program>, Counts)> {
        Vec::new()
    }
}

#[cfg(not(feature = "cuda"))]
pub fn open(_ordinal: usize) -> Result<(Box<dyn Driver>, crate::Card)> {
    let message =
        "this build has no CUDA support: build it again with `--features cuda`, or use --device emulator";
    Err(atumpan_tensor::Error::Device(message.into()))
}
