//! Reuses freed memory, so that a steady training step asks the system for none and takes no page faults.

use std::collections::BTreeMap;
use std::sync::Mutex;

use bytemuck::Pod;

/// A cache line, and the widest vector.
const ALIGNMENT: usize = 64;
/// Below this many bytes, the system's allocator is as quick as the pool.
const SMALLEST_POOLED: usize = 16 << 10;

/// Idle allocations, by their length in words.
static IDLE: Mutex<BTreeMap<usize, Vec<Vec<u64>>>> = Mutex::new(BTreeMap::new());

/// Aligned memory that holds whatever its last user left in it.
pub(crate) struct Block {
    words: Vec<u64>,
    bytes: usize,
}

impl Block {
    pub fn new(bytes: usize) -> Self {
        let needed = (bytes + ALIGNMENT).div_ceil(8);
        if bytes < SMALLEST_POOLED {
            return Self { words: vec![0; needed], bytes };
        }
        // Some room to spare, since the next batch may be a little larger.
        let roomy = needed.next_multiple_of(needed.next_power_of_two() / 16);
        Self { words: take_idle(needed).unwrap_or_else(|| in_huge_pages(vec![0; roomy])), bytes }
    }

    pub fn as_slice<T: Pod>(&self) -> &[T] {
        bytemuck::cast_slice(&bytemuck::cast_slice::<_, u8>(&self.words)[self.start()..][..self.bytes])
    }

    pub fn as_mut_slice<T: Pod>(&mut self) -> &mut [T] {
        let start = self.start();
        bytemuck::cast_slice_mut(
            &mut bytemuck::cast_slice_mut::<_, u8>(&mut self.words)[start..][..self.bytes],
        )
    }

    fn start(&self) -> usize {
        self.words.as_ptr().addr().wrapping_neg() % ALIGNMENT
    }
}

/// The smallest idle allocation that fits without much waste.
fn take_idle(words: usize) -> Option<Vec<u64>> {
    let mut idle = IDLE.lock().unwrap();
    if let Some(fitting) = idle.range_mut(words..words * 3).find_map(|(_, list)| list.pop()) {
        return Some(fitting);
    }
    // The next smaller one has been outgrown. Freeing it keeps the pool near the size of the work.
    idle.range_mut(words / 3..words).rev().find_map(|(_, list)| list.pop());
    None
}

/// Asks Linux to back untouched memory with 2 MiB pages, which take fewer faults and address translations.
#[allow(unsafe_code)]
fn in_huge_pages(words: Vec<u64>) -> Vec<u64> {
    #[cfg(target_os = "linux")]
    {
        const PAGE: usize = 2 << 20;
        let skipped = words.as_ptr().addr().wrapping_neg() % PAGE;
        if let length @ PAGE.. = size_of_val(&*words).saturating_sub(skipped) / PAGE * PAGE {
            // SAFETY: the range lies inside `words`, and this advice changes no contents. It may be refused.
            unsafe {
                libc::madvise(words.as_ptr().byte_add(skipped).cast_mut().cast(), length, libc::MADV_HUGEPAGE)
            };
        }
    }
    words
}

impl Drop for Block {
    fn drop(&mut self) {
        if self.bytes >= SMALLEST_POOLED {
            IDLE.lock().unwrap().entry(self.words.len()).or_default().push(std::mem::take(&mut self.words));
        }
    }
}
