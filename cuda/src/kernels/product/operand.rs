//! An operand as it lies in memory.

use atumpan_tensor::{DType, Tensor};

use crate::ptx::*;
use crate::{Argument, Gpu, arguments};

/// Which of `[a, b]` are transposed in x·Wᵀ, g·W and gᵀ·x.
pub const TRANSPOSITIONS: [[bool; 2]; 3] = [[false, false], [false, true], [true, true]];

/// The names that BLAS has for those three, which it describes by `b: [depth, columns]`.
pub fn transposition_name([a, b]: [bool; 2]) -> String {
    [a, !b].map(|transposed| if transposed { "t" } else { "n" }).concat()
}

/// The widest load.
const VECTOR_BYTES: usize = 16;

/// `[batch, outer, depth]`, where `outer` is the rows or the columns of the product.
pub struct Operand {
    /// `[batch, lines, length]`: neighbours along a line are neighbours in memory, if any are.
    pub stored: Tensor,
    /// Whether `stored` is `[batch, depth, outer]`.
    pub transposed: bool,
}

impl Operand {
    /// A view and its transpose get the same `stored`. Of a batch that repeats one matrix, it has only one.
    pub fn new(x: &Tensor) -> Self {
        let strides = x.layout().strides();
        let transposed = strides[1] == 1 && strides[2] != 1;
        let x = if strides[0] == 0 { x.slice(0, 0..1) } else { x.clone() };
        Self { stored: if transposed { x.t() } else { x }, transposed }
    }

    /// In the form that the kernels for this dtype read. For f32, lines have no gaps. For a narrow dtype they are
    /// also aligned, and the copy that this needs serves every product until the tensor changes.
    pub fn readable_as(self, gpu: &Gpu, dtype: DType) -> Self {
        let x = &self.stored;
        let stored = match dtype {
            DType::F32 if x.dtype() == dtype && self.has_no_gaps() => return self,
            DType::F32 => x.cast(dtype).contiguous(),
            _ if x.dtype() == dtype && self.is_aligned() => return self,
            _ => gpu.derived(x, || padded(x, dtype)),
        };
        Self { stored, ..self }
    }

    /// Its depth, with any padding.
    pub fn depth(&self) -> usize {
        self.stored.size(if self.transposed { 1 } else { 2 })
    }

    /// Whether each line is a whole number of aligned 16-byte vectors.
    pub fn is_aligned(&self) -> bool {
        let x = &self.stored;
        let steps = [x.layout().offset(), self.stride(0), self.stride(1), x.size(2)];
        self.has_no_gaps() && steps.iter().all(|step| (step * x.dtype().size()).is_multiple_of(VECTOR_BYTES))
    }

    fn has_no_gaps(&self) -> bool {
        self.stored.size(2) <= 1 || self.stride(2) == 1
    }

    fn stride(&self, axis: usize) -> usize {
        if self.stored.shape()[axis] == 1 { 0 } else { self.stored.layout().strides()[axis] }
    }

    /// What [`Source::declare`] takes.
    pub fn arguments(&self) -> [Argument<'_>; 3] {
        arguments![&self.stored, self.stride(0), self.stride(1)]
    }
}

/// A copy in `dtype`, with zeros after each line to fill its last vector.
fn padded(x: &Tensor, dtype: DType) -> Tensor {
    let [batch, lines, length] = x.dims();
    let padded_length = length.next_multiple_of(VECTOR_BYTES / dtype.size());
    let copy = Tensor::empty([batch, lines, padded_length], dtype, x.device());
    copy.slice(2, 0..length).assign(x);
    copy.slice(2, length..padded_length).fill(0.0);
    copy
}

/// The part of an operand that a block reads.
pub struct Source<T> {
    batch: Pointer<T>,
    /// Where the block's matrix starts. An index takes one register, where a pointer would take two.
    matrix: Value<u32>,
    line_stride: Value<u32>,
    pub transposed: bool,
    /// Where the block's tile starts along the outer axis.
    first: Value<u32>,
    /// Where to stop: `[outer, depth]`.
    ends: [Value<u32>; 2],
}

impl<T: Scalar> Source<T> {
    /// Declares an operand's parameters. The grid's last axis is the batch.
    pub fn declare(name: &str, transposed: bool, first: Value<u32>, ends: [Value<u32>; 2]) -> Self {
        let batch = input::<T>(name);
        let [matrix_stride, line_stride] =
            ["matrix", "line"].map(|axis| parameter::<u32>(&format!("{name}_{axis}_stride")));
        Self { batch, matrix: block(2) * matrix_stride, line_stride, transposed, first, ends }
    }

    /// Turns `[outer, depth]` into `[line, position]`.
    pub fn as_stored<X>(&self, [outer, depth]: [X; 2]) -> [X; 2] {
        if self.transposed { [depth, outer] } else { [outer, depth] }
    }

    /// The address of `[line, position]` in the tile that starts at depth `k`, and whether it is in the operand.
    pub fn locate(&self, k: Value<u32>, [line, position]: [Value<u32>; 2]) -> (Pointer<T>, Value<bool>) {
        let ([first_line, first_position], [lines, length]) =
            (self.as_stored([self.first, k]), self.as_stored(self.ends));
        let (line, position) = (first_line + line, first_position + position);
        let index = line.mul_add(self.line_stride, self.matrix + position);
        (self.batch.at(index), line.lt(lines) & position.lt(length))
    }
}
