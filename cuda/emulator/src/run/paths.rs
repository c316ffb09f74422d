//! Divergence and reconvergence.
//!
//! A branch that lanes disagree on splits a warp into paths. The path that is earliest in the text runs
//! first, so it catches up with the others, and paths that meet become one again.

use crate::registers::Lanes;

/// Lanes that are at the same instruction.
#[derive(Clone, Copy)]
pub struct Path {
    pub at: usize,
    pub lanes: Lanes,
    /// Whether it waits for other threads.
    pub blocked: bool,
}

#[derive(Default)]
pub struct Paths {
    /// The paths that are not running, the latest in the text first.
    waiting: Vec<Path>,
    /// The lanes that have not exited.
    pub live: Lanes,
}

impl Paths {
    pub fn start(&mut self, lanes: Lanes) {
        self.waiting.clear();
        self.live = lanes;
        self.add(0, lanes, false);
    }

    /// Leaves `lanes` at an instruction, with any that are there already.
    pub fn add(&mut self, at: usize, lanes: Lanes, blocked: bool) {
        if lanes == 0 {
            return;
        }
        match self.waiting.binary_search_by(|path| at.cmp(&path.at)) {
            Ok(index) => {
                self.waiting[index] = Path { at, lanes: lanes | self.waiting[index].lanes, blocked: false }
            }
            Err(index) => self.waiting.insert(index, Path { at, lanes, blocked }),
        }
    }

    /// Takes the earliest path that can run.
    pub fn take(&mut self) -> Option<Path> {
        let index = self.waiting.iter().rposition(|path| !path.blocked)?;
        Some(self.waiting.remove(index))
    }

    /// The first instruction after `at` where a path waits.
    pub fn next_meeting(&self, at: usize) -> usize {
        self.waiting.iter().rev().find(|path| path.at > at).map_or(usize::MAX, |path| path.at)
    }

    /// Ends `lanes`. The paths that waited for them try again.
    pub fn exit(&mut self, lanes: Lanes) {
        self.live &= !lanes;
        self.waiting.iter_mut().for_each(|path| path.blocked = false);
    }

    pub fn waiting(&self) -> &[Path] {
        &self.waiting
    }

    /// Moves every path past the barrier at which it waits.
    pub fn release(&mut self) {
        self.waiting.iter_mut().for_each(|path| *path = Path { at: path.at + 1, blocked: false, ..*path });
    }
}
