//! Copies between host and card, through pinned memory.

use std::sync::Arc;

use super::api::{Context, Event, Failure, Global, Pinned, Stream};

const SEGMENT_BYTES: usize = 1 << 20;
const SEGMENTS: usize = 8;
const DOWNLOAD_BYTES: usize = 4 << 20;

/// Uploads that cross the bus while kernels run.
///
/// Their tensor may lie where queued kernels still read an older one. So the bytes go from a ring of pinned
/// memory to its twin on the card, in a stream of their own, and only the short last hop waits its turn among
/// the kernels.
pub struct Uploads {
    pub stream: Stream,
    pinned: Pinned,
    twin: Global,
    arrived: Event,
    /// For each segment of the ring, the end of the last hop from it.
    emptied: Vec<Event>,
    segment: usize,
    /// The bytes taken of that segment.
    used: usize,
}

impl Uploads {
    pub fn new(context: &Arc<Context>) -> Result<Self, Failure> {
        Ok(Self {
            stream: Stream::new(context)?,
            pinned: Pinned::new(context, SEGMENTS * SEGMENT_BYTES)?,
            twin: Global::new(context, SEGMENTS * SEGMENT_BYTES)?,
            arrived: Event::new(context)?,
            emptied: (0..SEGMENTS).map(|_| Event::new(context)).collect::<Result<_, _>>()?,
            segment: 0,
            used: 0,
        })
    }

    /// Queues a copy in order with the work of `main`. If that is not `busy` with kernels, one hop is
    /// quicker.
    pub fn send(&mut self, bytes: &[u8], address: u64, main: &Stream, busy: bool) -> Result<(), Failure> {
        for (piece, to) in bytes.chunks(SEGMENT_BYTES).zip((address..).step_by(SEGMENT_BYTES)) {
            let start = self.make_room(piece.len(), main)?;
            let (range, twin) = (start..start + piece.len(), self.twin.address() + start as u64);
            self.pinned.write(start, piece);
            if busy {
                self.stream.copy_in(&self.pinned, range, twin)?;
                self.stream.mark(&self.arrived)?;
                main.follow(&self.arrived)?;
                main.copy(twin, to, piece.len())?;
            } else {
                main.copy_in(&self.pinned, range, to)?;
            }
        }
        Ok(())
    }

    /// Returns an offset into the ring. The host waits only if it is a whole ring ahead of the card.
    fn make_room(&mut self, bytes: usize, main: &Stream) -> Result<usize, Failure> {
        if self.used + bytes > SEGMENT_BYTES {
            let next = (self.segment + 1) % SEGMENTS;
            main.mark(&self.emptied[self.segment])?;
            self.emptied[next].synchronize()?;
            (self.segment, self.used) = (next, 0);
        }
        let start = self.segment * SEGMENT_BYTES + self.used;
        self.used += bytes.next_multiple_of(256);
        Ok(start)
    }
}

/// Downloads. As many as fit the pinned memory share one wait.
pub struct Downloads {
    pinned: Pinned,
}

impl Downloads {
    pub fn new(context: &Arc<Context>) -> Result<Self, Failure> {
        Ok(Self { pinned: Pinned::new(context, DOWNLOAD_BYTES)? })
    }

    /// Waits for `main`, and fills each slice from its address.
    pub fn fetch(&mut self, copies: &mut [(u64, &mut [u8])], main: &Stream) -> Result<(), Failure> {
        let (mut queued, mut used) = (Vec::new(), 0);
        for (address, bytes) in copies {
            for (piece, from) in bytes.chunks_mut(DOWNLOAD_BYTES).zip((*address..).step_by(DOWNLOAD_BYTES)) {
                if used + piece.len() > DOWNLOAD_BYTES {
                    self.collect(std::mem::take(&mut queued), main)?;
                    used = 0;
                }
                let range = used..used + piece.len();
                main.copy_out(from, &mut self.pinned, range.clone())?;
                queued.push((used, piece));
                used = range.end.next_multiple_of(256);
            }
        }
        self.collect(queued, main)
    }

    fn collect(&self, queued: Vec<(usize, &mut [u8])>, main: &Stream) -> Result<(), Failure> {
        main.synchronize()?;
        queued.into_iter().for_each(|(offset, piece)| self.pinned.read(offset, piece));
        Ok(())
    }
}
