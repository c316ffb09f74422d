//! A tensor's memory: making it, copying to and from it, and what has been derived from it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

use atumpan_tensor::backend::Buffer;
use atumpan_tensor::{Error, Layout, Result, Tensor};

use super::Gpu;
use super::memory::{Block, Region};
use super::queue::{SharedQueue, lock};

/// The buffer of a tensor. Recordings share it with the tensor.
pub struct Allocation {
    queue: SharedQueue,
    /// If there was no memory, each use of the tensor says so again.
    block: Result<Block>,
    /// Whether it was made during a recording.
    pub temporary: bool,
    writes: AtomicU64,
    derived: Mutex<Vec<Derived>>,
}

struct Derived {
    view: Layout,
    copy: Tensor,
    /// The thread that made it while recording. For any other, it holds nothing.
    recorder: Option<ThreadId>,
}

impl Allocation {
    /// How often it has been written.
    pub fn writes(&self) -> u64 {
        self.writes.load(Relaxed)
    }

    /// To be called for each write that is queued.
    pub fn note_write(&self) {
        self.writes.fetch_add(1, Relaxed);
        self.forget_derived();
    }

    pub fn forget_derived(&self) {
        lock(&self.derived).clear();
    }

    /// Forgets what this thread has derived while recording.
    pub fn forget_recorded(&self) {
        lock(&self.derived).retain(|derived| derived.recorder != Some(thread::current().id()));
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if let Ok(block) = self.block {
            lock(&self.queue).free(block);
        }
    }
}

impl Gpu {
    pub(crate) fn new_buffer(&self, bytes: usize) -> Box<Buffer> {
        let temporary = self.is_recording();
        let block = lock(&self.queue).allocate(bytes, if temporary { Region::Arena } else { Region::Heap });
        if let Err(error) = &block {
            self.report(error.clone());
        }
        let (queue, (writes, derived)) = (self.queue.clone(), Default::default());
        let allocation = Arc::new(Allocation { queue, block, temporary, writes, derived });
        self.with_draft(|draft| draft.temporaries.push(Arc::downgrade(&allocation)));
        Box::new(allocation)
    }

    #[track_caller]
    pub(super) fn allocation<'a>(&self, x: &'a Tensor) -> &'a Arc<Allocation> {
        let allocation = x.buffer().downcast_ref::<Arc<Allocation>>();
        match allocation.filter(|allocation| Arc::ptr_eq(&allocation.queue, &self.queue)) {
            Some(allocation) => allocation,
            None => panic!("launch: a tensor is on another device, {}, and not on this {self}", x.device()),
        }
    }

    /// Where the first element is.
    #[track_caller]
    pub(super) fn address(&self, x: &Tensor) -> Result<u64> {
        Ok(self.allocation(x).block.clone()?.address + (x.layout().offset() * x.dtype().size()) as u64)
    }

    pub(crate) fn copy_in(&self, bytes: &[u8], out: &Tensor) {
        if self.is_recording() {
            return self
                .fail("a step uploaded while it was recorded: make that tensor one of its inputs".into());
        }
        if !bytes.is_empty() {
            self.allocation(out).note_write();
            let mut queue = lock(&self.queue);
            let uploaded = self.address(out).and_then(|address| queue.driver.upload(bytes, address));
            queue.report(uploaded);
        }
    }

    pub(crate) fn copy_out(&self, x: &Tensor, bytes: &mut [u8]) -> Result<()> {
        match self.address(x) {
            Ok(address) => self.wait_and_copy(address, bytes),
            Err(error) => self.wait().and(Err(error)),
        }
    }

    pub(crate) fn wait(&self) -> Result<()> {
        self.wait_and_copy(0, &mut [])
    }

    fn wait_and_copy(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        if self.is_recording() {
            let message =
                "a step waited for the GPU while it was recorded: read its results after the replay";
            self.fail(message.into());
            return Err(Error::Device(message.into()));
        }
        lock(&self.queue).wait(address, bytes)
    }

    /// What `make` makes of the view `x`, such as a bf16 copy. It is made again only after `x`'s buffer has
    /// been written. A view has one such copy, so every call for it must make the same.
    pub fn derived(&self, x: &Tensor, make: impl FnOnce() -> Tensor) -> Tensor {
        let source = self.allocation(x);
        let recorder = self.with_draft(|draft| draft.keep(source)).map(|()| thread::current().id());
        let fits = |old: &&Derived| old.view == *x.layout() && [None, recorder].contains(&old.recorder);
        if let Some(old) = lock(&source.derived).iter().find(fits) {
            if old.recorder.is_none() {
                self.with_draft(|draft| draft.sources.push((source.clone(), source.writes())));
            }
            return old.copy.clone();
        }
        let copy = make();
        // After a fault the copy was never written. And a buffer that held a view of itself would never be
        // freed.
        let is_sound = lock(&self.queue).fault.is_none() && !copy.shares_memory_with(x);
        if is_sound {
            lock(&source.derived).push(Derived { view: x.layout().clone(), copy: copy.clone(), recorder });
        }
        copy
    }
}
