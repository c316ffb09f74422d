//! Memory on the card, pinned memory, and copies.

use std::collections::{BTreeMap, HashMap};
use std::ptr::slice_from_raw_parts_mut;

use crate::device::give;
use crate::settings::SETTINGS;
use crate::status::{Code, Result, require};
use crate::streams::Work;
use crate::{Handle, count, in_context};

#[derive(Default)]
pub struct Memory {
    pub global: atumpan_emulator::Memory,
    /// The size of each allocation on the card, by its address.
    sizes: HashMap<u64, usize>,
    /// The same, for pinned memory.
    pinned: BTreeMap<usize, usize>,
}

pub enum Transfer {
    /// With what the host's memory held when the copy was queued.
    In {
        from: usize,
        to: u64,
        queued: Vec<u8>,
    },
    Out {
        from: u64,
        to: usize,
        bytes: usize,
    },
    Within {
        from: u64,
        to: u64,
        bytes: usize,
    },
}

impl Memory {
    pub fn allocations(&self) -> usize {
        self.sizes.len() + self.pinned.len()
    }

    /// The driver also takes pageable memory, but may then block the host.
    fn pinned(pinned: &mut BTreeMap<usize, usize>, address: usize, bytes: usize) -> Result<&mut [u8]> {
        let is_inside =
            pinned.range(..=address).next_back().is_some_and(|(start, len)| address + bytes <= start + len);
        require(is_inside, Code::InvalidValue, "the host's side of a copy is not pinned, or has been freed")?;
        // SAFETY: it lies in a live allocation of `cuMemAllocHost_v2`, and the host has given it to a copy.
        Ok(unsafe { std::slice::from_raw_parts_mut(address as *mut u8, bytes) })
    }

    pub fn transfer(&mut self, transfer: Transfer) -> Result {
        let copied = match transfer {
            Transfer::In { from, to, queued } => {
                let is_intact = *Self::pinned(&mut self.pinned, from, queued.len())? == *queued;
                require(
                    is_intact,
                    Code::IllegalAddress,
                    "pinned memory was overwritten before its upload ran",
                )?;
                self.global.write(to, &queued)
            }
            Transfer::Out { from, to, bytes } => {
                self.global.read(from, Self::pinned(&mut self.pinned, to, bytes)?)
            }
            Transfer::Within { from, to, bytes } => self.global.copy(from, to, bytes),
        };
        copied.map_err(|fault| (Code::IllegalAddress, fault.to_string()))
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemAlloc_v2(out: &mut u64, bytes: usize) -> i32 {
    in_context("cuMemAlloc_v2", |context| {
        context.forbid_during_capture()?;
        let Memory { global, sizes, .. } = &mut context.memory;
        require(bytes > 0, Code::InvalidValue, "the size is 0")?;
        require(bytes <= SETTINGS.memory_bytes - sizes.values().sum::<usize>(), Code::OutOfMemory, "")?;
        let address = global.allocate(bytes);
        sizes.insert(address, bytes);
        count("allocations", 1);
        give(out, address)
    })
}

/// It does not wait, so queued work that still uses the memory faults.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemFree_v2(address: u64) -> i32 {
    in_context("cuMemFree_v2", |context| {
        context.forbid_during_capture()?;
        context.memory.sizes.remove(&address);
        context.memory.global.free(address).map_err(|fault| (Code::InvalidValue, fault.to_string()))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemAllocHost_v2(out: &mut usize, bytes: usize) -> i32 {
    in_context("cuMemAllocHost_v2", |context| {
        context.forbid_during_capture()?;
        require(bytes > 0, Code::InvalidValue, "the size is 0")?;
        let address = Box::into_raw(Box::<[u8]>::from(vec![0; bytes])).cast::<u8>() as usize;
        context.memory.pinned.insert(address, bytes);
        give(out, address)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemFreeHost(address: usize) -> i32 {
    in_context("cuMemFreeHost", |context| {
        context.forbid_during_capture()?;
        let bytes =
            *context.memory.pinned.get(&address).ok_or((Code::InvalidValue, "it is not pinned".into()))?;
        let is_in_use = context.streams.values().flat_map(|stream| &stream.queue).any(|work| {
            matches!(work, Work::Copy(Transfer::In { from: host, .. } | Transfer::Out { to: host, .. })
                if (address..address + bytes).contains(host))
        });
        require(!is_in_use, Code::IllegalState, "a queued copy still uses it")?;
        context.memory.pinned.remove(&address);
        // SAFETY: it is the box that `cuMemAllocHost_v2` made, and has just left the table.
        drop(unsafe { Box::from_raw(slice_from_raw_parts_mut(address as *mut u8, bytes)) });
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemcpyHtoDAsync_v2(to: u64, from: usize, bytes: usize, stream: Handle) -> i32 {
    in_context("cuMemcpyHtoDAsync_v2", |context| {
        let queued = Memory::pinned(&mut context.memory.pinned, from, bytes)?.to_vec();
        context.queue(stream, Work::Copy(Transfer::In { from, to, queued }))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemcpyDtoHAsync_v2(to: usize, from: u64, bytes: usize, stream: Handle) -> i32 {
    in_context("cuMemcpyDtoHAsync_v2", |context| {
        Memory::pinned(&mut context.memory.pinned, to, bytes)?;
        context.queue(stream, Work::Copy(Transfer::Out { from, to, bytes }))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemcpyDtoDAsync_v2(to: u64, from: u64, bytes: usize, stream: Handle) -> i32 {
    in_context("cuMemcpyDtoDAsync_v2", |context| {
        context.queue(stream, Work::Copy(Transfer::Within { from, to, bytes }))
    })
}
