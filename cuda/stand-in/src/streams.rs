//! Streams and events. Work is done only when the host waits for it.
//!
//! Streams that nothing orders may run in any order. So at every second wait the other streams first run as
//! far as they can, and at the rest only as far as they must.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::device::give;
use crate::graphs::Capture;
use crate::kernels::Call;
use crate::memory::Transfer;
use crate::status::{Code, Result, alive, require};
use crate::{Context, Handle, count, in_context, new_handle};

#[derive(Default)]
pub struct Stream {
    pub queue: VecDeque<Work>,
    /// How much work has left the queue.
    done: usize,
    pub capture: Option<Capture>,
    /// Its work still runs.
    pub destroyed: bool,
}

pub enum Work {
    Kernel(Call),
    Graph(Arc<[Call]>),
    Copy(Transfer),
    Follow(Point),
}

/// A stream that has done this much work. The default has always been passed.
#[derive(Clone, Copy, Default)]
pub struct Point {
    stream: Handle,
    done: usize,
}

impl Context {
    /// The default stream is not among them: it would wait for all the others.
    pub fn stream(&mut self, handle: Handle) -> Result<&mut Stream> {
        alive(self.streams.get_mut(&handle).filter(|stream| !stream.destroyed))
    }

    pub fn queue(&mut self, stream: Handle, work: Work) -> Result {
        let stream = self.stream(stream)?;
        match &mut stream.capture {
            Some(capture) => return capture.add(work),
            None => stream.queue.push_back(work),
        }
        Ok(())
    }

    fn end_of(&mut self, handle: Handle) -> Result<Point> {
        let stream = self.stream(handle)?;
        stream.capture.as_mut().map_or(Ok(()), Capture::violate)?;
        Ok(Point { stream: handle, done: stream.done + stream.queue.len() })
    }

    fn has_passed(&self, point: Point) -> bool {
        self.streams.get(&point.stream).is_none_or(|stream| stream.done >= point.done)
    }

    fn wait_for(&mut self, point: Point) -> Result {
        self.forbid_during_capture()?;
        self.waits += 1;
        count("waits", usize::from(!self.has_passed(point)));
        let hurried = if self.waits.is_multiple_of(2) { self.hurry_others(point.stream) } else { Ok(()) };
        hurried.and_then(|()| self.run_to(point)).inspect_err(|(code, _)| self.ruined = Some(*code))
    }

    fn hurry_others(&mut self, awaited: Handle) -> Result {
        for handle in Vec::from_iter(self.streams.keys().copied().filter(|&handle| handle != awaited)) {
            while let Some(next) = self.streams[&handle].queue.front()
                && !matches!(next, Work::Follow(point) if !self.has_passed(*point))
            {
                self.step(handle)?;
            }
        }
        Ok(())
    }

    fn run_to(&mut self, point: Point) -> Result {
        while !self.has_passed(point) {
            self.step(point.stream)?;
        }
        Ok(())
    }

    fn step(&mut self, handle: Handle) -> Result {
        let stream = alive(self.streams.get_mut(&handle))?;
        stream.done += 1;
        match stream.queue.pop_front().expect("a point lies within the queue") {
            Work::Kernel(call) => self.run(&call),
            Work::Graph(calls) => calls.iter().try_for_each(|call| self.run(call)),
            Work::Copy(transfer) => self.memory.transfer(transfer),
            Work::Follow(point) => self.run_to(point),
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamCreate(out: &mut Handle, flags: u32) -> i32 {
    in_context("cuStreamCreate", |context| {
        require(flags <= 1, Code::InvalidValue, "there are no such flags")?;
        let handle = new_handle();
        context.streams.insert(handle, Stream::default());
        give(out, handle)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamDestroy_v2(stream: Handle) -> i32 {
    in_context("cuStreamDestroy_v2", |context| give(&mut context.stream(stream)?.destroyed, true))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamSynchronize(stream: Handle) -> i32 {
    in_context("cuStreamSynchronize", |context| context.end_of(stream).and_then(|end| context.wait_for(end)))
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamWaitEvent(stream: Handle, event: Handle, flags: u32) -> i32 {
    in_context("cuStreamWaitEvent", |context| {
        require(flags == 0, Code::InvalidValue, "outside a capture, the flags must be 0")?;
        context.queue(stream, Work::Follow(*alive(context.events.get(&event))?))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventCreate(out: &mut Handle, flags: u32) -> i32 {
    in_context("cuEventCreate", |context| {
        require(flags < 8, Code::InvalidValue, "there are no such flags")?;
        let handle = new_handle();
        context.events.insert(handle, Point::default());
        give(out, handle)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventDestroy_v2(event: Handle) -> i32 {
    in_context("cuEventDestroy_v2", |context| alive(context.events.remove(&event)).map(drop))
}

#[unsafe(no_mangle)]
extern "C" fn cuEventRecord(event: Handle, stream: Handle) -> i32 {
    in_context("cuEventRecord", |context| {
        let end = context.end_of(stream)?;
        give(alive(context.events.get_mut(&event))?, end)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventSynchronize(event: Handle) -> i32 {
    in_context("cuEventSynchronize", |context| context.wait_for(*alive(context.events.get(&event))?))
}
