//! The matrix product `out = a·b`.
//!
//! A block of `b` is packed into panels that stay in the second-level cache. Strips of a few rows of `a`
//! then pass over them, and each strip and panel make one tile of `out` in registers.
//!
//! The unit of data is a 32-bit *word*: one f32, two bf16 that are neighbours along the depth, or four bytes.

mod arithmetic;
mod ceiling;
mod int8;
mod matrix;
mod pack;
mod tile;

use std::cell::RefCell;

pub use int8::MOST_DEPTH as MOST_INT8_DEPTH;
pub use matrix::{Matrix, MatrixMut};
pub use tile::Epilogue;
use tile::STRIP_ROWS;

use super::isa::{Isa, vectorized};
use super::threads;
use super::vectors::MOST_LANES;
use crate::host::{self, Block};
use crate::{DType, Precision, Tensor};

/// The depth of a block, in words. A strip this deep stays in the first-level cache.
const BLOCK_DEPTH: usize = 256;
/// The columns of `b` that are packed at once. Processors with narrower vectors than AVX-512 take half as many,
/// since their second-level caches are smaller.
const BLOCK_COLUMNS: usize = 512;
/// The rows of `a` that are packed at once, when `a` cannot be read in place.
const BLOCK_ROWS: usize = 32 * STRIP_ROWS;

thread_local! {
    /// Room for a packed block of `a` and one of `b`.
    static SCRATCH: RefCell<[Block; 2]> =
        RefCell::new([2 * BLOCK_ROWS, BLOCK_COLUMNS].map(|size| Block::new(size * BLOCK_DEPTH * 4)));
}

/// The right operand.
#[derive(Clone, Copy)]
pub enum Right<'a> {
    /// To be packed a block at a time.
    Plain(Matrix<'a>),
    /// From [`Gemm::pack_whole`]: panels of the full depth, one after another.
    Packed(&'a [f32]),
}

/// What a word holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Word {
    F32,
    Bf16,
    /// Both operands must have been [quantized](Gemm::quantize), and the right one packed.
    Int8,
}

impl From<Precision> for Word {
    fn from(precision: Precision) -> Self {
        if precision == Precision::Bf16 { Self::Bf16 } else { Self::F32 }
    }
}

/// A choice of kernels.
#[derive(Clone, Copy)]
pub struct Gemm {
    isa: Isa,
    word: Word,
    lanes: usize,
    panel_width: usize,
}

impl Gemm {
    pub fn new(isa: Isa, word: impl Into<Word>) -> Self {
        let (lanes, panel_width) = vectorized!(isa, simd => tile::geometry(simd));
        Self { isa, word: word.into(), lanes, panel_width }
    }

    /// How many columns a vector holds.
    pub fn lanes(self) -> usize {
        self.lanes
    }

    /// Multiplies each pair of matrices in the last two axes. `out` is contiguous f32.
    pub fn batched(self, a: &Tensor, b: &Tensor, accumulate: bool, out: &Tensor) {
        let [a, b] = [a, b].map(readable);
        let (rows, depth, columns) = (a.size(-2), a.size(-1), b.size(-1));
        let (left, right) = (&*host::read::<f32>(&a), &*host::read::<f32>(&b));
        let epilogue = Epilogue { accumulate, ..Epilogue::default() };
        threads::over_rows(&mut host::write::<f32>(out), rows * columns, 1 + depth / 32, |batch, out| {
            for (index, out) in batch.zip(out.chunks_mut(rows * columns)) {
                let (a, b) = (Matrix::of(&a, left, index), Right::Plain(Matrix::of(&b, right, index)));
                self.parallel(a, b, MatrixMut::new(out, rows, columns, columns), epilogue);
            }
        });
    }

    /// Packs all of `b`, for an operand that serves many products.
    pub fn pack_whole(self, b: Matrix) -> Block {
        let panel = self.words(b.rows) * self.panel_width;
        let mut packed = Block::new(b.columns.div_ceil(self.panel_width) * panel * 4);
        threads::over_rows(packed.as_mut_slice(), panel, 1, |panels, out| {
            let columns = panels.start * self.panel_width..b.columns.min(panels.end * self.panel_width);
            self.pack_panels(b.part(0..b.rows, columns), self.panel_width, out);
        });
        packed
    }

    /// Cuts `out` into a part for each thread. No sum is cut, so the result is the same
    /// for any number of threads.
    pub fn parallel(self, a: Matrix, b: Right, out: MatrixMut, epilogue: Epilogue) {
        let (rows, depth, columns) = (a.rows, a.columns, out.columns());
        // Each band of rows packs all of `b`, which costs more than `a` does when it is weights from memory.
        if rows > 2 * columns {
            let step = threads::per_job(rows, depth * columns / 16).next_multiple_of(STRIP_ROWS);
            threads::share(out.row_parts(step), |(rows, out)| {
                self.serial(a.part(rows, 0..depth), b, out, epilogue)
            });
            return;
        }
        // A few rows cost as much as reading `b` from memory does.
        let step = threads::per_job(columns, depth * rows.max(40) / 16).next_multiple_of(self.panel_width);
        threads::share(out.column_parts(step), |(columns, out)| {
            self.serial(
                a,
                self.columns_of(b, depth, columns.clone()),
                out,
                epilogue.starting_at(columns.start),
            );
        });
    }

    /// Some columns of `b`, from the start of a panel on.
    pub fn columns_of(self, b: Right, depth: usize, columns: std::ops::Range<usize>) -> Right {
        match b {
            Right::Plain(b) => Right::Plain(b.part(0..depth, columns)),
            Right::Packed(panels) => Right::Packed(&panels[columns.start * self.words(depth)..]),
        }
    }

    /// The product on this thread. `out` may run on to the end of a vector past the last column of `b`;
    /// those columns get unspecified values.
    pub fn serial(self, a: Matrix, b: Right, mut out: MatrixMut, epilogue: Epilogue) {
        let block_depth = match self.word {
            Word::F32 => BLOCK_DEPTH,
            Word::Bf16 => 2 * BLOCK_DEPTH,
            Word::Int8 => a.columns,
        };
        let block_columns = if self.lanes == MOST_LANES { BLOCK_COLUMNS } else { BLOCK_COLUMNS / 2 };
        SCRATCH.with_borrow_mut(|[a_room, b_room]| {
            let (a_room, b_room) = (a_room.as_mut_slice(), b_room.as_mut_slice());
            for columns in blocks(out.columns(), block_columns) {
                for depth in blocks(a.columns, block_depth) {
                    let panels = match b {
                        Right::Plain(b) => {
                            let block = b.part(depth.clone(), columns.start..columns.end.min(b.columns));
                            self.pack_panels(block, self.panel_width, b_room);
                            Panels {
                                words: b_room,
                                stride: self.words(depth.len()) * self.panel_width,
                                row_stride: self.panel_width,
                                upcoming: &[],
                            }
                        }
                        Right::Packed(whole) => {
                            let words = self.words(a.columns);
                            let start = columns.start * words + self.words(depth.start) * self.panel_width;
                            // The next columns' panels, a part with each block of the depth.
                            let [from, to] = [depth.start, depth.end].map(|depth| {
                                whole.len().min(columns.end * words + self.words(depth) * columns.len())
                            });
                            let upcoming = if a.rows >= 4 * STRIP_ROWS { &whole[from..to] } else { &[] };
                            Panels {
                                words: &whole[start..],
                                stride: words * self.panel_width,
                                row_stride: self.panel_width,
                                upcoming,
                            }
                        }
                    };
                    let epilogue = epilogue.starting_at(columns.start).for_depth(&depth, a.columns);
                    let out = out.part(0..a.rows, columns.clone());
                    self.block(a.part(0..a.rows, depth), panels, out, epilogue, a_room);
                }
            }
        });
    }

    /// The f32 product of operands so small that packing would cost more than it saves.
    pub fn small(self, a: Matrix, b: Matrix, out: MatrixMut) {
        if self.word != Word::F32 || b.column_stride != 1 || !b.columns.is_multiple_of(self.lanes) {
            return self.serial(a, Right::Plain(b), out, Epilogue::default());
        }
        let panels =
            Panels { words: b.data, stride: self.panel_width, row_stride: b.row_stride, upcoming: &[] };
        self.strips(a, panels, out, Epilogue::default());
    }

    /// Multiplies rows of `a`, at most a block deep, by packed panels.
    fn block(self, a: Matrix, panels: Panels, mut out: MatrixMut, epilogue: Epilogue, room: &mut [f32]) {
        let is_small = a.columns * a.column_stride <= 4096;
        if self.word != Word::Bf16 && (a.column_stride == 1 || is_small) {
            return self.strips(a, panels, out, epilogue);
        }
        let (depth, columns) = (self.words(a.columns), out.columns());
        if a.column_stride == 1 {
            for rows in blocks(a.rows, 2 * STRIP_ROWS) {
                self.pack_rows(a.part(rows.clone(), 0..a.columns), room);
                let packed = Matrix::new(room, rows.len(), depth, depth);
                // Few rows pass at a time here, so what is wanted next is more of `a`.
                let next = a.data.get(rows.end * a.row_stride..(rows.end + rows.len()) * a.row_stride);
                let next = next.filter(|_| a.row_stride <= 3 * a.columns);
                let panels = Panels { upcoming: next.unwrap_or_default(), ..panels };
                self.strips(packed, panels, out.part(rows, 0..columns), epilogue);
            }
            return;
        }
        // A transposed `a` is packed just as `b` is, in narrow panels of whole strips.
        let width = 3 * self.lanes;
        for rows in blocks(a.rows, BLOCK_ROWS) {
            self.pack_panels(a.part(rows.clone(), 0..a.columns).t(), width, room);
            for part in blocks(rows.len(), width) {
                let packed = Matrix::new(&room[part.start * depth..], depth, part.len(), width).t();
                let out = out.part(rows.start + part.start..rows.start + part.end, 0..columns);
                self.strips(packed, panels, out, epilogue);
            }
        }
    }

    /// The words that hold `depth` numbers.
    fn words(self, depth: usize) -> usize {
        if self.word == Word::Bf16 { depth.div_ceil(2) } else { depth }
    }
}

/// Packed columns of `b`. Each panel is `[depth, panel_width]` words, and starts `stride` after the last.
#[derive(Clone, Copy)]
struct Panels<'a> {
    words: &'a [f32],
    stride: usize,
    /// From one row of a panel to the next.
    row_stride: usize,
    /// Words that will be wanted next, if they are worth asking for early.
    upcoming: &'a [f32],
}

/// Cuts `0..length` into ranges of at most `size`. There is always one, so a product of depth 0 writes zeros.
pub fn blocks(length: usize, size: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    (0..length.max(1)).step_by(size).map(move |start| start..length.min(start + size))
}

/// `x` as f32 with neighbouring elements along its rows or its columns, which is what packing reads.
pub fn readable(x: &Tensor) -> Tensor {
    let x = x.cast(DType::F32);
    let has_neighbours = x.layout().axes().rev().take(2).any(|(size, stride)| size == 1 || stride == 1);
    if has_neighbours { x } else { x.copy() }
}
