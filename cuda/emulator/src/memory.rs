//! Global memory, which knows who wrote each byte.

use std::ops::Range;

use crate::fault::{Fault, FaultKind};

/// Each allocation has a region of addresses to itself, so that no likely overrun reaches another.
const REGION_BITS: u32 = 38;
/// An allocation starts this far into its region, so that an underrun stays in the region too.
const START: u64 = 1 << 36;

/// Who last wrote a byte: nobody, the host, or a block by its serial number.
pub(crate) type Writer = u32;
const NOBODY: Writer = 0;
const HOST: Writer = 1;

/// The global memory of an emulated device.
#[derive(Default)]
pub struct Memory {
    /// `None` once freed.
    regions: Vec<Option<Box<Allocation>>>,
    blocks_run: Writer,
}

pub(crate) struct Allocation {
    pub address: u64,
    pub bytes: Vec<u8>,
    pub writers: Vec<Writer>,
}

impl Memory {
    /// The address of `bytes` new, unwritten bytes. It is a multiple of 256, and is never given out again.
    pub fn allocate(&mut self, bytes: usize) -> u64 {
        let address = (self.regions.len() as u64 + 1) << REGION_BITS | START;
        // Zeroed pages cost nothing until they are touched.
        let allocation = Allocation { address, bytes: vec![0; bytes], writers: vec![NOBODY; bytes] };
        self.regions.push(Some(Box::new(allocation)));
        address
    }

    /// Frees the allocation that starts at `address`.
    pub fn free(&mut self, address: u64) -> Result<(), Fault> {
        if self.allocation(address)?.address != address {
            let message = format!("cannot free {address:#x}: no allocation starts there");
            return Err(Fault::new(FaultKind::OutOfBounds, message));
        }
        self.regions[region(address)] = None;
        Ok(())
    }

    /// Copies from the host.
    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        let allocation = self.allocation_mut(address)?;
        let range = allocation.range(address, bytes.len())?;
        allocation.bytes[range.clone()].copy_from_slice(bytes);
        allocation.writers[range].fill(HOST);
        Ok(())
    }

    /// Copies to the host. Every byte must have been written.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<(), Fault> {
        bytes.copy_from_slice(self.allocation(address)?.read(address, bytes.len(), "an unwritten output")?);
        Ok(())
    }

    /// Copies within the device. Unwritten bytes arrive unwritten.
    pub fn copy(&mut self, from: u64, to: u64, bytes: usize) -> Result<(), Fault> {
        let source = self.allocation(from)?;
        let range = source.range(from, bytes)?;
        let (values, writers) = (source.bytes[range.clone()].to_vec(), source.writers[range].to_vec());
        let target = self.allocation_mut(to)?;
        let range = target.range(to, bytes)?;
        target.bytes[range.clone()].copy_from_slice(&values);
        target.writers[range].copy_from_slice(&writers);
        Ok(())
    }

    /// The serial number of the next block.
    pub(crate) fn next_writer(&mut self) -> Writer {
        self.blocks_run = self.blocks_run.saturating_add(1);
        self.blocks_run.saturating_add(HOST)
    }

    /// The allocation in whose region `address` lies.
    #[inline]
    pub(crate) fn allocation(&self, address: u64) -> Result<&Allocation, Fault> {
        let freed = region(address) < self.regions.len();
        self.regions.get(region(address)).and_then(Option::as_deref).ok_or_else(|| stray(address, freed))
    }

    #[inline]
    pub(crate) fn allocation_mut(&mut self, address: u64) -> Result<&mut Allocation, Fault> {
        let freed = region(address) < self.regions.len();
        let found = self.regions.get_mut(region(address)).and_then(Option::as_deref_mut);
        found.ok_or_else(|| stray(address, freed))
    }
}

fn region(address: u64) -> usize {
    ((address >> REGION_BITS) as usize).wrapping_sub(1)
}

#[cold]
fn stray(address: u64, freed: bool) -> Fault {
    match freed {
        true => Fault::new(FaultKind::UseAfterFree, format!("use after free: address {address:#x}")),
        false => {
            Fault::new(FaultKind::OutOfBounds, format!("out of bounds: {address:#x} is in no allocation"))
        }
    }
}

impl Allocation {
    #[inline(always)]
    pub fn range(&self, address: u64, bytes: usize) -> Result<Range<usize>, Fault> {
        let start = address.wrapping_sub(self.address) as usize;
        match start.checked_add(bytes) {
            Some(end) if end <= self.bytes.len() => Ok(start..end),
            _ => Err(self.fault(FaultKind::OutOfBounds, "out of bounds", start, bytes)),
        }
    }

    /// Bytes that have all been written. If they have not, the fault is called `unwritten`.
    #[inline(always)]
    pub fn read(&self, address: u64, bytes: usize, unwritten: &str) -> Result<&[u8], Fault> {
        let range = self.range(address, bytes)?;
        let writers = &self.writers[range.clone()];
        // Without an early exit, this loop is vectorised.
        if writers.iter().fold(false, |any, &writer| any | (writer == NOBODY)) {
            let skipped = writers.iter().take_while(|&&writer| writer != NOBODY).count();
            let missing = writers[skipped..].iter().take_while(|&&writer| writer == NOBODY).count();
            return Err(self.fault(FaultKind::Uninitialised, unwritten, range.start + skipped, missing));
        }
        Ok(&self.bytes[range])
    }

    /// Writes for the block `launch.end`. It may not change what the blocks in `launch` wrote.
    #[inline(always)]
    pub fn write(&mut self, address: u64, bytes: &[u8], launch: Range<Writer>) -> Result<(), Fault> {
        let range = self.range(address, bytes.len())?;
        let (writers, old) = (&self.writers[range.clone()], &self.bytes[range.clone()]);
        let rival = |i: usize| launch.contains(&writers[i]) & (old[i] != bytes[i]);
        if (0..bytes.len()).fold(false, |any, i| any | rival(i)) {
            let what = "a race: another block of this launch wrote a different value";
            return Err(self.fault(FaultKind::Race, what, range.start, bytes.len()));
        }
        self.bytes[range.clone()].copy_from_slice(bytes);
        self.writers[range].fill(launch.end);
        Ok(())
    }

    #[cold]
    fn fault(&self, kind: FaultKind, what: &str, start: usize, bytes: usize) -> Fault {
        let (offset, size, address) = (start as isize, self.bytes.len(), self.address);
        let place = format!("{bytes} bytes at offset {offset} of the {size} allocated at {address:#x}");
        Fault::new(kind, format!("{what}: {place}"))
    }
}
