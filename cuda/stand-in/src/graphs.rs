//! Stream capture, and graphs of kernels.

use std::thread::{self, ThreadId};

use crate::device::give;
use crate::kernels::Call;
use crate::status::{Code, Result, alive, require};
use crate::streams::Work;
use crate::{Context, Handle, count, in_context, new_handle};

const GLOBAL: i32 = 0;
const THREAD_LOCAL: i32 = 1;

pub struct Capture {
    thread: ThreadId,
    mode: i32,
    /// `None` once a rule has been broken.
    calls: Option<Vec<Call>>,
}

fn invalidated() -> (Code, String) {
    (Code::CaptureInvalidated, "an earlier call broke the rules of capture".into())
}

impl Capture {
    /// The driver can capture copies and events too. The backend promises to capture only kernels.
    pub fn add(&mut self, work: Work) -> Result {
        let Work::Kernel(call) = work else { return self.violate() };
        self.calls.as_mut().ok_or_else(invalidated)?.push(call);
        Ok(())
    }

    pub fn violate(&mut self) -> Result {
        self.calls = None;
        Err((Code::CaptureUnsupported, "this is not allowed during a capture".into()))
    }
}

impl Context {
    /// For calls that act at once, so that a replay would not repeat them.
    pub fn forbid_during_capture(&mut self) -> Result {
        let captures = self.streams.values_mut().flat_map(|stream| &mut stream.capture);
        captures
            .filter(|capture| capture.mode == GLOBAL || capture.thread == thread::current().id())
            .try_for_each(Capture::violate)
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamBeginCapture_v2(stream: Handle, mode: i32) -> i32 {
    in_context("cuStreamBeginCapture_v2", |context| {
        require([GLOBAL, THREAD_LOCAL].contains(&mode), Code::NotSupported, "the stand-in lacks this mode")?;
        let capture = &mut context.stream(stream)?.capture;
        require(capture.is_none(), Code::IllegalState, "the stream is being captured already")?;
        count("captures", 1);
        give(capture, Some(Capture { thread: thread::current().id(), mode, calls: Some(Vec::new()) }))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamEndCapture(stream: Handle, out: &mut Handle) -> i32 {
    in_context("cuStreamEndCapture", |context| {
        *out = 0;
        let capture = context.stream(stream)?.capture.take();
        let Capture { thread, calls, .. } =
            capture.ok_or((Code::IllegalState, "no capture has begun".into()))?;
        require(thread == thread::current().id(), Code::CaptureWrongThread, "another thread began it")?;
        let handle = new_handle();
        context.graphs.insert(handle, calls.ok_or_else(invalidated)?.into());
        give(out, handle)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphInstantiate_v2(
    out: &mut Handle,
    graph: Handle,
    _node: usize,
    _log: usize,
    _room: usize,
) -> i32 {
    in_context("cuGraphInstantiate_v2", |context| {
        let handle = new_handle();
        context.executables.insert(handle, alive(context.graphs.get(&graph))?.clone());
        give(out, handle)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphLaunch(executable: Handle, stream: Handle) -> i32 {
    in_context("cuGraphLaunch", |context| {
        count("graph_launches", 1);
        context.queue(stream, Work::Graph(alive(context.executables.get(&executable))?.clone()))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphDestroy(graph: Handle) -> i32 {
    in_context("cuGraphDestroy", |context| alive(context.graphs.remove(&graph)).map(drop))
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphExecDestroy(executable: Handle) -> i32 {
    in_context("cuGraphExecDestroy", |context| alive(context.executables.remove(&executable)).map(drop))
}
