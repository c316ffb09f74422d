//! Which words of the source a hypothesis has translated.

use std::ops::Range;

use crate::phrase::bitext::MAX_PHRASE;

/// The farthest that a phrase may start from the end of the one before it.
pub const DISTORTION_LIMIT: usize = 6;

/// All before `first_gap` is translated. The distortion limit keeps the rest close, so a few bits tell of it
/// however long the sentence is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Coverage {
    pub first_gap: usize,
    /// Bit `n` is for word `first_gap + n`.
    bits: u32,
}

const _: () = assert!(DISTORTION_LIMIT + MAX_PHRASE < u32::BITS as usize && DISTORTION_LIMIT <= MAX_PHRASE);

impl Coverage {
    /// With `span` translated too, after a phrase that ended at `end`. `None` if part of it already is, if the
    /// jump to it is too long, or if the jump back to the first gap would be.
    pub fn with(self, span: Range<usize>, end: usize) -> Option<Self> {
        let is_near = span.start == self.first_gap || span.end - self.first_gap <= DISTORTION_LIMIT;
        let new = ((1 << span.len()) - 1) << (span.start - self.first_gap);
        (is_near && span.start.abs_diff(end) <= DISTORTION_LIMIT && self.bits & new == 0).then(|| {
            let closed = (self.bits | new).trailing_ones();
            Self { first_gap: self.first_gap + closed as usize, bits: (self.bits | new) >> closed }
        })
    }

    /// The untranslated spans between translated words.
    pub fn gaps(self) -> impl Iterator<Item = Range<usize>> {
        let (mut start, mut bits) = (self.first_gap, self.bits);
        std::iter::from_fn(move || {
            let free = (bits != 0).then(|| bits.trailing_zeros())?;
            let (gap, passed) = (start..start + free as usize, free + (bits >> free).trailing_ones());
            (start, bits) = (start + passed as usize, bits >> passed);
            Some(gap)
        })
    }

    /// The place after the last translated word.
    pub fn frontier(self) -> usize {
        self.first_gap + (u32::BITS - self.bits.leading_zeros()) as usize
    }
}
