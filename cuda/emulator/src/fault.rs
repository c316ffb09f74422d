//! What can go wrong.

use std::fmt;

/// The kinds of mistake that the emulator tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FaultKind {
    /// The text is not PTX that the emulator knows, or that its `.target` and `.version` allow.
    Parse,
    /// The grid, block or arguments do not suit the kernel.
    Launch,
    /// An access outside every allocation or shared array.
    OutOfBounds,
    /// An access to an allocation that has been freed.
    UseAfterFree,
    /// An address that is not a multiple of the size of the access.
    Misaligned,
    /// A read of memory or of a register that was never written.
    Uninitialised,
    /// Two threads use one place, one of them writes, and nothing orders them.
    Race,
    /// Only some threads of a block reach a barrier.
    DivergentBarrier,
    /// Only some of the lanes that a warp-wide instruction needs reach it.
    MissingLanes,
    /// The destination of a `cp.async` is used before the wait for it.
    MissingWait,
    /// A block has spent its budget of instructions.
    NeverEnds,
    /// The kernel ran `trap`.
    Trap,
}

/// A mistake in a kernel, or in how it is used. Its message names all that is known of the place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The kind of mistake.
    pub kind: FaultKind,
    /// The line of PTX at fault, from 1.
    pub line: Option<u32>,
    /// The index of the block at fault.
    pub block: Option<[u32; 3]>,
    /// The index of the thread at fault, in its block.
    pub thread: Option<[u32; 3]>,
    message: String,
}

impl Fault {
    pub(crate) fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        Self { kind, line: None, block: None, thread: None, message: message.into() }
    }

    pub(crate) fn in_thread(self, kernel: &str, block: [u32; 3], thread: [u32; 3]) -> Self {
        let message = format!("{}\n  in kernel {kernel}, block {block:?}, thread {thread:?}", self.message);
        Self { block: Some(block), thread: Some(thread), message, ..self }
    }

    pub(crate) fn at_line(self, line: u32, ptx: &str) -> Self {
        let text = ptx.lines().nth(line as usize - 1).unwrap_or_default().trim();
        Self { line: Some(line), message: format!("{}\n  at PTX line {line}: {text}", self.message), ..self }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Fault {}

/// A fault whose lane is known, on its way to the block, which knows the rest of its place.
pub(crate) struct LaneFault {
    pub lane: usize,
    pub fault: Fault,
}

/// The result of executing an instruction. Boxing the fault keeps success cheap.
pub(crate) type Outcome<T = ()> = Result<T, Box<LaneFault>>;

#[cold]
pub(crate) fn fail<T>(lane: usize, kind: FaultKind, message: String) -> Outcome<T> {
    Err(Box::new(LaneFault { lane, fault: Fault::new(kind, message) }))
}
