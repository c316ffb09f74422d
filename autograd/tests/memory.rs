//! Counts allocations. It is the only test in its process, so nothing else moves the count.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use atumpan_autograd::Var;
use atumpan_tensor::{Device, Tensor};

static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);
static LARGE_ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: each call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LIVE_BYTES.fetch_add(layout.size(), Relaxed);
        LARGE_ALLOCATIONS.fetch_add(usize::from(layout.size() >= 32 << 10), Relaxed);
        // SAFETY: the caller keeps `alloc`'s contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller keeps `dealloc`'s contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn forward_passes_without_backward_keep_memory_flat() {
    let (x, weight) =
        (Tensor::ones([64, 8], &Device::cpu()), Var::leaf(Tensor::ones([8, 128], &Device::cpu())));
    let passes = |count| {
        (0..count).for_each(|_| assert!(Var::constant(x.clone()).matmul(&weight).relu().needs_gradient()));
        (LIVE_BYTES.load(Relaxed), LARGE_ALLOCATIONS.load(Relaxed))
    };
    let (before, after) = (passes(10), passes(10_000));
    assert!(after.0 < before.0 + 10_000, "memory grew from {} to {} bytes", before.0, after.0);
    assert_eq!(after.1, before.1, "steady passes take their tensors from the pool");
}
