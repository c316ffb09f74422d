//! Instructions, as they are kept after decoding.

use smallvec::SmallVec;

use crate::registers::{Lanes, Register, Registers};
use crate::types::{Format, Type};

pub struct Instruction {
    pub line: u32,
    pub guard: Option<Guard>,
    /// The operands in PTX's order. Literals, parameters and special registers are registers too.
    pub reads: SmallVec<[Register; 3]>,
    pub writes: SmallVec<[Register; 2]>,
    pub action: Action,
}

/// `@p` or `@!p`.
#[derive(Clone, Copy)]
pub struct Guard {
    pub predicate: Register,
    pub negated: bool,
}

pub type Compute = Box<dyn Fn(&mut Registers, &Instruction, Lanes) + Send + Sync>;

pub enum Action {
    /// Touches only registers, and cannot fail.
    Compute(Compute),
    /// A hint or a fence, which changes nothing when warps run one at a time.
    Nothing,
    /// Goes to the instruction with this index.
    Branch(usize),
    Exit,
    Trap,
    Barrier,
    Collective(Collective),
    Memory(Transfer),
}

/// An instruction that lanes execute together. Its last operand is the set of lanes that must take part.
#[derive(Clone, Copy)]
pub enum Collective {
    Barrier,
    Shuffle(Shuffle),
    Vote { mode: Vote, negated: bool },
    Reduce(Combine, Type),
    LoadMatrices { place: Place, transposed: bool },
    MultiplyMatrices(Format),
}

#[derive(Clone, Copy)]
pub enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Vote {
    All,
    Any,
    Uniform,
    Ballot,
}

/// How `atom`, `red` and `redux` combine two values.
#[derive(Clone, Copy, PartialEq)]
pub enum Combine {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
    Increment,
    Decrement,
    Exchange,
    CompareAndSwap,
}

/// An instruction that touches memory. The bases of its addresses are the first registers that it reads.
#[derive(Clone, Copy)]
pub enum Transfer {
    Load(Place, Type),
    Store(Place, Type),
    Atomic(Place, Type, Combine),
    Copy {
        to: Place,
        from: Place,
        bytes: usize,
    },
    CommitCopies,
    /// Waits until at most this many groups are under way. `None` waits for uncommitted copies too.
    WaitForCopies(Option<u32>),
}

/// All of `[base + offset]` but the base.
#[derive(Clone, Copy)]
pub struct Place {
    pub space: Space,
    pub offset: i64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Space {
    Global,
    Shared,
    /// Shared inside [`SHARED_WINDOW`], and global elsewhere.
    Generic,
}

/// The generic addresses of shared memory.
pub const SHARED_WINDOW: std::ops::Range<u64> = 1 << 32..2 << 32;

/// What a register holds before the first instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Preset {
    Constant(u64),
    Parameter(usize),
    /// The address of the `.extern .shared` array.
    DynamicShared,
    Thread(usize),
    Threads(usize),
    Block(usize),
    Blocks(usize),
    Lane,
    Warp,
    /// The set of lanes that are below, equal to or above this one, as chosen.
    LaneMask([bool; 3]),
}
