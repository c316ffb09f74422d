//! Turns a step into a CUDA graph. Its launches are first only noted, so that the driver's capture sees
//! nothing but launches: no allocation, and no loading of a kernel.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use atumpan_tensor::replay::{Recorder, Recording};
use atumpan_tensor::{Error, Result};

use super::Gpu;
use super::buffer::Allocation;
use super::queue::{SharedQueue, lock};
use crate::driver::Launch;

thread_local! {
    /// What this thread is recording.
    static DRAFT: RefCell<Option<Draft>> = const { RefCell::new(None) };
}

/// Launches, and all that they need. While it lives, so does the arena.
pub struct Draft {
    queue: SharedQueue,
    launches: Vec<Launch>,
    checks_ids: bool,
    /// The buffers from outside the recording, by identity, each with whether the launches write it.
    buffers: HashMap<usize, (Arc<Allocation>, bool)>,
    /// The buffers whose earlier derived copies it reads, each with how often it had been written.
    pub sources: Vec<(Arc<Allocation>, u64)>,
    pub temporaries: Vec<Weak<Allocation>>,
    pub fault: Option<Error>,
}

impl Draft {
    fn new(queue: SharedQueue) -> Self {
        lock(&queue).add_recording();
        let (launches, checks_ids, buffers, sources, temporaries, fault) = Default::default();
        Self { queue, launches, checks_ids, buffers, sources, temporaries, fault }
    }

    /// Adds a launch, with each of its buffers and whether it writes that.
    pub fn note<'a>(
        &mut self,
        launch: Launch,
        checks_ids: bool,
        buffers: impl Iterator<Item = (&'a Arc<Allocation>, bool)>,
    ) {
        self.launches.push(launch);
        self.checks_ids |= checks_ids;
        for (buffer, written) in buffers {
            self.keep(buffer);
            if written {
                buffer.forget_derived();
                self.buffers.entry(Arc::as_ptr(buffer).addr()).and_modify(|kept| kept.1 = true);
            }
        }
    }

    /// Keeps a buffer alive, unless it is a temporary. Those go back to the arena, for later launches to
    /// reuse.
    pub fn keep(&mut self, buffer: &Arc<Allocation>) {
        if !buffer.temporary {
            self.buffers.entry(Arc::as_ptr(buffer).addr()).or_insert_with(|| (buffer.clone(), false));
        }
    }

    /// Ends this thread's recording.
    fn take() -> Option<Self> {
        let draft = DRAFT.take()?;
        draft.buffers.values().for_each(|(buffer, _)| buffer.forget_recorded());
        Some(draft)
    }

    fn capture(&mut self) -> Result<usize> {
        self.fault.take().map_or(Ok(()), Err)?;
        if std::mem::take(&mut self.temporaries).iter().any(|temporary| temporary.strong_count() > 0) {
            let message =
                "a step kept a tensor that it made while it was recorded: write into an older tensor";
            return Err(Error::Device(message.into()));
        }
        let mut queue = lock(&self.queue);
        queue.counted.captures += 1;
        queue.driver.capture(std::mem::take(&mut self.launches))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        lock(&self.queue).remove_recording();
    }
}

/// Ends the recording even if its work panics.
struct Unwinding;

impl Drop for Unwinding {
    fn drop(&mut self) {
        Draft::take();
    }
}

impl Gpu {
    /// Changes this thread's recording, if it is making one on this device.
    pub(super) fn with_draft<R>(&self, change: impl FnOnce(&mut Draft) -> R) -> Option<R> {
        with_draft(&self.queue, change)
    }

    pub(super) fn is_recording(&self) -> bool {
        self.with_draft(|_| ()).is_some()
    }

    fn make_graph(&self, work: &mut dyn FnMut()) -> Result<Graph> {
        if DRAFT.with_borrow(Option::is_some) {
            return Err(nested());
        }
        DRAFT.set(Some(Draft::new(self.queue.clone())));
        let _unwinding = Unwinding;
        work();
        let mut draft = Draft::take().expect("it was set above");
        Ok(Graph { number: draft.capture()?, draft })
    }
}

fn with_draft<R>(queue: &SharedQueue, change: impl FnOnce(&mut Draft) -> R) -> Option<R> {
    DRAFT.with_borrow_mut(|draft| draft.as_mut().filter(|draft| Arc::ptr_eq(&draft.queue, queue)).map(change))
}

fn nested() -> Error {
    Error::Device(
        "a step recorded or replayed another while it was recorded: record only the outer one".into(),
    )
}

impl Recorder for Gpu {
    fn record(&self, work: &mut dyn FnMut()) -> Box<dyn Recording> {
        match self.make_graph(work) {
            Ok(graph) => Box::new(graph),
            Err(error) => {
                self.report(error);
                Box::new(Failed::default())
            }
        }
    }
}

struct Graph {
    /// The driver's.
    number: usize,
    draft: Draft,
}

impl Recording for Graph {
    fn replay(&self) -> bool {
        let Draft { queue, checks_ids, buffers, sources, .. } = &self.draft;
        if with_draft(queue, |outer| outer.fault = Some(nested())).is_some() {
            return true;
        }
        if sources.iter().any(|(source, writes)| source.writes() != *writes) {
            return false;
        }
        buffers.values().filter(|(_, written)| *written).for_each(|(buffer, _)| buffer.note_write());
        let mut queue = lock(queue);
        queue.counted.replays += 1;
        queue.start(*checks_ids, |driver| driver.replay(self.number));
        true
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        lock(&self.draft.queue).driver.forget(self.number);
    }
}

/// Its first replay is skipped, as all work is after a fault. Then it asks to be recorded anew.
#[derive(Default)]
struct Failed {
    skipped: AtomicBool,
}

impl Recording for Failed {
    fn replay(&self) -> bool {
        !self.skipped.swap(true, Relaxed)
    }
}
