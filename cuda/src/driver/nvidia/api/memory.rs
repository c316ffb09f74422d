//! Memory on the card, and pinned memory on the host, which the card can copy from and to by itself.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::Arc;

use super::Context;
use super::call::Result;
use super::context::Owned;

/// An allocation on the card. No queued work may still use it when it is dropped.
pub struct Global(Owned<u64>);

impl Global {
    pub fn new(context: &Arc<Context>, bytes: usize) -> Result<Self> {
        let mut address = 0;
        // SAFETY: it writes one address, which only its owner frees.
        unsafe {
            call!(cuMemAlloc_v2(&mut address, bytes))?;
            Ok(Self(context.own(address, |address| call!(cuMemFree_v2(address)))))
        }
    }

    pub fn address(&self) -> u64 {
        self.0.raw
    }
}

/// Host memory that is never paged out. No queued copy may still use it when it is dropped.
pub struct Pinned {
    start: Owned<*mut c_void>,
    len: usize,
}

impl Pinned {
    pub fn new(context: &Arc<Context>, len: usize) -> Result<Self> {
        let mut start = null_mut();
        // SAFETY: it gives `len` bytes, which only their owner frees. They are zeroed so that any may be
        // read.
        unsafe {
            call!(cuMemAllocHost_v2(&mut start, len))?;
            start.cast::<u8>().write_bytes(0, len);
            Ok(Self { start: context.own(start, |start| call!(cuMemFreeHost(start))), len })
        }
    }

    pub fn write(&mut self, offset: usize, bytes: &[u8]) {
        // SAFETY: `pointer` checks the range. The card may be reading other parts, so no slice of the whole
        // is made.
        unsafe {
            self.pointer(offset..offset + bytes.len()).cast::<u8>().copy_from(bytes.as_ptr(), bytes.len())
        }
    }

    pub fn read(&self, offset: usize, bytes: &mut [u8]) {
        // SAFETY: as above.
        unsafe {
            self.pointer(offset..offset + bytes.len()).cast::<u8>().copy_to(bytes.as_mut_ptr(), bytes.len())
        }
    }

    pub(super) fn pointer(&self, range: Range<usize>) -> *mut c_void {
        assert!(range.start <= range.end && range.end <= self.len, "{range:?} is outside the pinned memory");
        self.start.raw.wrapping_byte_add(range.start)
    }
}
