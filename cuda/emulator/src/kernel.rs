//! Modules, their kernels, and launches.

use std::ops::Range;
use std::sync::Arc;

use crate::instruction::{Instruction, Preset};
use crate::registers::Register;
use crate::{Counts, Fault, FaultKind, Memory};

/// A file of PTX, decoded.
#[derive(Clone, Debug)]
pub struct Module {
    pub(crate) kernels: Vec<Kernel>,
    pub(crate) architecture: Architecture,
}

/// A module's `.version` and `.target`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Architecture {
    pub version: (u32, u32),
    pub target: u32,
}

impl Module {
    /// Decodes `ptx`. An instruction or modifier that is unknown, or too new for the module, is an error.
    pub fn parse(ptx: &str) -> Result<Self, Fault> {
        crate::text::parse(ptx)
    }

    /// The kernel with this name.
    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.name() == name)
    }

    /// Every kernel, in the order of the text.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// The `.version`, as major and minor.
    pub fn version(&self) -> (u32, u32) {
        self.architecture.version
    }

    /// The `.target`: 80 for `sm_80`.
    pub fn target(&self) -> u32 {
        self.architecture.target
    }
}

/// The shape of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    /// The number of blocks along x, y and z.
    pub grid: [u32; 3],
    /// The number of threads in a block along x, y and z.
    pub block: [u32; 3],
    /// The size of the `.extern .shared` array.
    pub shared_bytes: u32,
}

/// An entry point of a [`Module`]. Clones share the code.
#[derive(Clone)]
pub struct Kernel {
    program: Arc<Program>,
    budget: u64,
}

#[derive(Default)]
pub(crate) struct Program {
    pub name: String,
    /// The whole module, for messages.
    pub ptx: Arc<str>,
    pub parameter_types: Vec<String>,
    pub parameter_sizes: Vec<usize>,
    pub most_threads: Option<u32>,
    pub required_block: Option<[u32; 3]>,
    pub instructions: Vec<Instruction>,
    /// The name of the register in each row.
    pub register_names: Vec<String>,
    pub presets: Vec<(Register, Preset)>,
    pub shared: SharedLayout,
    /// Whether it has `atom`, with which blocks can take turns at the same memory.
    pub blocks_cooperate: bool,
}

/// No card gives a block more shared memory.
pub(crate) const MOST_SHARED_BYTES: usize = 227 * 1024;

/// Where a kernel's shared arrays lie.
#[derive(Default)]
pub(crate) struct SharedLayout {
    pub arrays: Vec<Range<usize>>,
    /// The size that the arrays have on a card, where there are no gaps between them.
    pub packed_bytes: usize,
    /// The size of the smallest access that may reach shared memory.
    pub smallest_access: Option<usize>,
}

impl SharedLayout {
    /// The gap that catches an overrun before it reaches the next array.
    const GAP: usize = 1024;

    /// The address of the next array, or of the dynamic one after the last.
    pub fn next_address(&self) -> usize {
        self.arrays.last().map_or(0, |last| last.end.next_multiple_of(Self::GAP)) + Self::GAP
    }
}

impl Kernel {
    /// The instructions that the warps of one block may execute before it is taken never to end.
    pub const DEFAULT_BUDGET: u64 = 30_000_000;

    pub(crate) fn new(program: Program) -> Self {
        Self { program: Arc::new(program), budget: Self::DEFAULT_BUDGET }
    }

    /// The same kernel, with another budget than [`Self::DEFAULT_BUDGET`].
    pub fn with_budget(&self, instructions: u64) -> Self {
        Self { budget: instructions, ..self.clone() }
    }

    /// The name after `.entry`.
    pub fn name(&self) -> &str {
        &self.program.name
    }

    /// The type of each parameter, such as `u64`.
    pub fn parameter_types(&self) -> &[String] {
        &self.program.parameter_types
    }

    /// The size of each parameter, in bytes.
    pub fn parameter_sizes(&self) -> Vec<usize> {
        self.program.parameter_sizes.clone()
    }

    /// The size of its `.shared` arrays, without the dynamic one.
    pub fn static_shared_bytes(&self) -> u32 {
        self.program.shared.packed_bytes as u32
    }

    /// The most threads that a block may have, from `.maxntid` or `.reqntid`.
    pub fn most_threads(&self) -> Option<u32> {
        self.program.most_threads
    }

    /// Runs every block to its end, or to the first fault. Each argument holds its bits in the low end.
    pub fn run(&self, launch: &Launch, arguments: &[u64], memory: &mut Memory) -> Result<Counts, Fault> {
        self.check(launch, arguments).map_err(|reason| {
            Fault::new(FaultKind::Launch, format!("cannot launch {}: {reason}", self.name()))
        })?;
        crate::run::grid(&self.program, launch, arguments, memory, self.budget)
    }

    fn check(&self, launch: &Launch, arguments: &[u64]) -> Result<(), String> {
        let Launch { grid, block, shared_bytes } = *launch;
        let within = |sizes: [u32; 3], most: [u32; 3]| (0..3).all(|i| (1..=most[i]).contains(&sizes[i]));
        let parameters = self.program.parameter_sizes.len();
        let most_threads = self.most_threads().unwrap_or(1024).min(1024);
        if arguments.len() != parameters {
            Err(format!("it takes {parameters} arguments, and got {}", arguments.len()))
        } else if !within(grid, [i32::MAX as u32, 65535, 65535]) {
            Err(format!("a grid of {grid:?} blocks is empty or too large"))
        } else if !within(block, [1024, 1024, 64]) || block.iter().product::<u32>() > most_threads {
            Err(format!("a block of {block:?} threads is empty or too large (at most {most_threads})"))
        } else if let Some(required) = self.program.required_block.filter(|&required| required != block) {
            Err(format!("it requires a block of {required:?} threads, and got {block:?}"))
        } else if self.program.shared.packed_bytes + shared_bytes as usize > MOST_SHARED_BYTES {
            Err(format!("no card has room for {shared_bytes} bytes of dynamic shared memory"))
        } else {
            Ok(())
        }
    }
}

impl std::fmt::Debug for Kernel {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_tuple("Kernel").field(&self.name()).finish()
    }
}
