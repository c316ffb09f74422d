//! Queues of work on a card, points in them, and graphs captured from them.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr::{from_ref, null_mut};
use std::sync::Arc;

use cust::sys::{CUevent, CUevent_flags, CUgraphExec, CUstream, CUstream_flags, CUstreamCaptureMode};

use super::call::{Failure, Result};
use super::context::Owned;
use super::{Context, Function, Pinned};

/// A queue. Work in two of them may overlap.
pub struct Stream(Owned<CUstream>);

/// A point in a stream. At first, one that has long passed.
pub struct Event(Owned<CUevent>);

/// Kernels with their arguments, ready to be started together.
pub struct Graph(Owned<CUgraphExec>);

impl Stream {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        let mut raw = null_mut();
        // SAFETY: it writes one handle, which only its owner destroys.
        unsafe {
            call!(cuStreamCreate(&mut raw, CUstream_flags::CU_STREAM_NON_BLOCKING as u32))?;
            Ok(Self(context.own(raw, |raw| call!(cuStreamDestroy_v2(raw)))))
        }
    }

    /// Blocks until all that is queued has been done.
    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the handle is alive.
        unsafe { call!(cuStreamSynchronize(self.0.raw)) }
    }

    /// Moves the event to the present end of the queue.
    pub fn mark(&self, event: &Event) -> Result<()> {
        // SAFETY: the handles are alive.
        unsafe { call!(cuEventRecord(event.0.raw, self.0.raw)) }
    }

    /// Holds back later work until the point that the event marks now. The host does not wait.
    pub fn follow(&self, event: &Event) -> Result<()> {
        // SAFETY: the handles are alive.
        unsafe { call!(cuStreamWaitEvent(self.0.raw, event.0.raw, 0)) }
    }

    pub fn copy_in(&self, from: &Pinned, range: Range<usize>, to: u64) -> Result<()> {
        // SAFETY: `pointer` checks the range. A wrong address on the card is a fault there.
        unsafe { call!(cuMemcpyHtoDAsync_v2(to, from.pointer(range.clone()), range.len(), self.0.raw)) }
    }

    pub fn copy_out(&self, from: u64, to: &mut Pinned, range: Range<usize>) -> Result<()> {
        // SAFETY: as above.
        unsafe { call!(cuMemcpyDtoHAsync_v2(to.pointer(range.clone()), from, range.len(), self.0.raw)) }
    }

    pub fn copy(&self, from: u64, to: u64, bytes: usize) -> Result<()> {
        // SAFETY: it touches only the card's memory.
        unsafe { call!(cuMemcpyDtoDAsync_v2(to, from, bytes, self.0.raw)) }
    }

    /// Queues a kernel, with the bits of an argument for each of its parameters.
    pub fn launch(&self, function: &Function, [x, y, z]: [u32; 3], arguments: &[u64]) -> Result<()> {
        // The driver reads as many bytes as a parameter has: on a little-endian host, the low ones.
        let mut pointers: Vec<*mut c_void> =
            arguments.iter().map(|bits| from_ref(bits).cast_mut().cast()).collect();
        let Function { raw, threads, shared_bytes, .. } = *function;
        // SAFETY: `Gpu` has checked the arguments against the program, and the driver copies them before it
        // returns.
        unsafe {
            call!(cuLaunchKernel(
                raw,
                x,
                y,
                z,
                threads,
                1,
                1,
                shared_bytes,
                self.0.raw,
                pointers.as_mut_ptr(),
                null_mut()
            ))
        }
    }

    /// Makes a graph of what `launches` queues here, which does not run.
    pub fn capture<E: From<Failure>>(&self, launches: impl FnOnce() -> Result<(), E>) -> Result<Graph, E> {
        // In the global mode, a capture would forbid other threads to allocate, even for another card.
        let mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
        let (context, mut graph, mut executable) = (&self.0.context, null_mut(), null_mut());
        // SAFETY: each writes one handle, which only its owner destroys. No log is asked for.
        unsafe {
            call!(cuStreamBeginCapture_v2(self.0.raw, mode))?;
            let queued = launches();
            // The capture must end even if a launch has failed.
            let ended = call!(cuStreamEndCapture(self.0.raw, &mut graph));
            let graph = ended.map(|()| context.own(graph, |graph| call!(cuGraphDestroy(graph))));
            let graph = queued.map(|()| graph)??;
            call!(cuGraphInstantiate_v2(&mut executable, graph.raw, null_mut(), null_mut(), 0))?;
            Ok(Graph(context.own(executable, |executable| call!(cuGraphExecDestroy(executable)))))
        }
    }

    pub fn replay(&self, graph: &Graph) -> Result<()> {
        // SAFETY: the handles are alive. A graph that is destroyed while it is queued still runs.
        unsafe { call!(cuGraphLaunch(graph.0.raw, self.0.raw)) }
    }
}

impl Event {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        let mut raw = null_mut();
        // SAFETY: it writes one handle, which only its owner destroys.
        unsafe {
            call!(cuEventCreate(&mut raw, CUevent_flags::CU_EVENT_DISABLE_TIMING as u32))?;
            Ok(Self(context.own(raw, |raw| call!(cuEventDestroy_v2(raw)))))
        }
    }

    /// Blocks until its stream has passed it.
    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the handle is alive.
        unsafe { call!(cuEventSynchronize(self.0.raw)) }
    }
}
