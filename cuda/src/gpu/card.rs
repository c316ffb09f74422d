//! What a card can do.

use crate::ptx::Program;

const MOST_BLOCKS: [usize; 3] = [i32::MAX as usize, 65_535, 65_535];
const MOST_THREADS: u32 = 1024;

/// The limits of a card.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Card {
    /// As the driver gives it.
    pub name: String,
    /// 86 for sm_86.
    pub architecture: u32,
    /// Its streaming multiprocessors.
    pub multiprocessors: u32,
    /// The most shared memory that a block can ask for.
    pub shared_bytes: u32,
    /// Its global memory.
    pub memory_bytes: u64,
}

impl Card {
    /// The architectures that have a [`typical`](Self::typical) card.
    pub const ARCHITECTURES: [u32; 7] = [61, 75, 80, 86, 89, 90, 120];

    /// A typical card of an architecture: 61, 75, 80, 86, 89, 90 or 120.
    pub fn typical(architecture: u32) -> Option<Self> {
        let (name, multiprocessors, shared_kib, memory_gib) = match architecture {
            61 => ("GeForce GTX 1080 Ti", 28, 48, 11),
            75 => ("Tesla T4", 40, 64, 16),
            80 => ("A100", 108, 163, 40),
            86 => ("GeForce RTX 3070", 46, 99, 8),
            89 => ("GeForce RTX 4060", 24, 99, 8),
            90 => ("H100", 132, 227, 80),
            120 => ("GeForce RTX 5070", 48, 99, 12),
            _ => return None,
        };
        let (shared_bytes, memory_bytes) = (shared_kib << 10, memory_gib << 30);
        Some(Self { name: name.into(), architecture, multiprocessors, shared_bytes, memory_bytes })
    }

    /// Why the card cannot start this program on this grid, if it cannot.
    pub(super) fn refusal(&self, program: &Program, grid: [usize; 3]) -> Option<String> {
        let Program { name, threads, shared_bytes, .. } = program;
        let (asked, most) = if grid.iter().zip(MOST_BLOCKS).any(|(&blocks, most)| blocks > most) {
            (format!("a grid of {grid:?} blocks"), format!("{MOST_BLOCKS:?}"))
        } else if !(1..=MOST_THREADS).contains(threads) {
            (format!("blocks of {threads} threads"), format!("1 to {MOST_THREADS}"))
        } else if *shared_bytes > self.shared_bytes {
            (format!("{shared_bytes} bytes of shared memory"), self.shared_bytes.to_string())
        } else {
            return None;
        };
        Some(format!("kernel {name} asks for {asked}, but the {} allows {most}", self.name))
    }
}
