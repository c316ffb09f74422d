//! Where tensors get their memory. The driver's own allocator is slow, and waits for the card when it frees.
//!
//! A block can be reused as soon as the host drops it, even if queued kernels still read it: whatever writes
//! it next is queued behind them.

use atumpan_tensor::{Error, Result};

use super::pool::Pool;
use crate::driver::Driver;

const ALIGNMENT: u64 = 256;
const MIB: u64 = 1 << 20;

/// Which pool a block is from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Region {
    /// For tensors made outside recordings.
    Heap,
    /// For the temporaries of all recordings. A replay writes to them though they look free.
    Arena,
}

#[derive(Clone, Copy)]
pub struct Block {
    pub address: u64,
    size: u64,
    region: Region,
}

pub struct Memory {
    /// One for each [`Region`].
    pools: [Pool; 2],
    /// If not, each chunk is one block of exactly the size that was asked for.
    pooled: bool,
    /// The most that may be reserved.
    limit: u64,
    pub reserved: u64,
    pub in_use: u64,
}

impl Memory {
    pub fn new(limit: u64, pooled: bool) -> Self {
        Self { pools: Default::default(), pooled, limit, reserved: 0, in_use: 0 }
    }

    pub fn allocate(&mut self, driver: &mut dyn Driver, bytes: u64, region: Region) -> Result<Block> {
        let (size, most) =
            if self.pooled { (bytes.next_multiple_of(ALIGNMENT), u64::MAX) } else { (bytes, bytes) };
        if size == 0 {
            return Ok(Block { address: 0, size, region });
        }
        loop {
            if let Some(address) = self.pools[region as usize].take(size, most) {
                self.in_use += size;
                return Ok(Block { address, size, region });
            }
            self.grow(driver, size, region)?;
        }
    }

    pub fn free(&mut self, driver: &mut dyn Driver, Block { address, size, region }: Block) -> Result<()> {
        if size > 0 {
            self.in_use -= size;
            self.pools[region as usize].give(address, size);
        }
        if !self.pooled && region == Region::Heap { self.trim(driver, region) } else { Ok(()) }
    }

    /// Gives the idle chunks of a region back to the driver.
    pub fn trim(&mut self, driver: &mut dyn Driver, region: Region) -> Result<()> {
        let mut outcome = Ok(());
        for (address, size) in self.pools[region as usize].remove_idle_chunks() {
            self.reserved -= size;
            outcome = outcome.and(driver.free(address));
        }
        outcome
    }

    /// Adds a chunk of at least `size` bytes.
    fn grow(&mut self, driver: &mut dyn Driver, size: u64, region: Region) -> Result<()> {
        // Chunks grow with the pool, so that there are few. The driver hands out pages of 2 MiB.
        let generous = size.max((self.reserved / 8).min(64 * MIB)).next_multiple_of(2 * MIB);
        if self.pooled && self.reserve(driver, generous, region)? {
            return Ok(());
        }
        self.trim(driver, Region::Heap)?;
        if self.reserve(driver, size, region)? { Ok(()) } else { Err(self.out_of_memory(size)) }
    }

    fn reserve(&mut self, driver: &mut dyn Driver, size: u64, region: Region) -> Result<bool> {
        if self.reserved + size > self.limit {
            return Ok(false);
        }
        let Some(address) = driver.allocate(size)? else { return Ok(false) };
        self.pools[region as usize].add(address, size);
        self.reserved += size;
        Ok(true)
    }

    fn out_of_memory(&self, size: u64) -> Error {
        let remedy = if self.reserved + size > self.limit {
            "raise --gpu-memory-fraction if it is set"
        } else {
            "stop the other programs on the card, which nvidia-smi lists"
        };
        let [size, reserved, limit] =
            [size, self.reserved, self.limit].map(|bytes| bytes as f64 / MIB as f64);
        Error::Device(format!(
            "out of GPU memory: {size:.1} MiB more are needed, with {reserved:.1} of at most {limit:.1} MiB \
             taken. Use smaller batches or a smaller model, or {remedy}"
        ))
    }
}
