//! Elementwise kernels. Operands of any dtype and strides are read a chunk at a time as contiguous f32.

use std::ops::Range;

use fearless_simd::prelude::*;
use half::slice::HalfFloatSliceExt;

use super::functions::{MOST_ANGLE, Vectors, exp, log, sine, tanh};
use super::isa::{Isa, vectorized};
use super::threads;
use super::vectors::{Vector, lanewise, maximum, minimum, splat};
use crate::backend::{BinaryOp, UnaryOp};
use crate::dtype::with_element;
use crate::formulas::{GELU, Lanes, TANH_GELU, gelu};
use crate::{DType, Element, Layout, Tensor, bf16, f16, host};

/// Elements in a chunk: few enough for every operand to stay in the first-level cache.
const CHUNK: usize = 1024;

pub fn copy(isa: Isa, x: &Tensor, out: &Tensor) {
    in_chunks(isa, &[x], out, false, &|inputs, out| out.copy_from_slice(inputs[0]));
}

pub fn unary(isa: Isa, op: UnaryOp, x: &Tensor, out: &Tensor) {
    in_chunks(
        isa,
        &[x],
        out,
        false,
        &|inputs, out| vectorized!(isa, simd => unary_chunk(simd, op, inputs[0], out)),
    );
}

#[inline(always)]
fn unary_chunk<S: Simd>(simd: S, op: UnaryOp, x: &[f32], out: &mut [f32]) {
    macro_rules! map {
        (|$x:ident| $result:expr) => { lanewise!(simd, [x] => [out], 0.0, |[$x], _| [$result]) };
    }
    // With no early exit, this loop is vectorised.
    let all_within = |low: f32, high: f32| x.iter().fold(true, |all, &x| all & (x >= low) & (x <= high));
    match op {
        UnaryOp::Log if all_within(f32::MIN_POSITIVE, f32::MAX) => map!(|x| log(simd, x)),
        UnaryOp::Sin if all_within(-MOST_ANGLE, MOST_ANGLE) => map!(|x| sine(simd, x, 0.0)),
        UnaryOp::Cos if all_within(-MOST_ANGLE, MOST_ANGLE) => map!(|x| sine(simd, x, 0.5)),
        UnaryOp::Tanh => map!(|x| tanh(simd, x)),
        UnaryOp::Neg => map!(|x| -x),
        UnaryOp::Abs => map!(|x| x.abs()),
        UnaryOp::Exp => map!(|x| exp(simd, x)),
        UnaryOp::Sqrt => map!(|x| x.sqrt()),
        UnaryOp::Sigmoid => map!(|x| Vectors(simd).sigmoid(x)),
        UnaryOp::Relu => map!(|x| maximum::<S>(x, splat(simd, 0.0))),
        UnaryOp::Gelu => map!(|x| gelu(Vectors(simd), GELU, x)[0]),
        UnaryOp::GeluSlope => map!(|x| gelu(Vectors(simd), GELU, x)[1]),
        UnaryOp::TanhGelu => map!(|x| gelu(Vectors(simd), TANH_GELU, x)[0]),
        UnaryOp::TanhGeluSlope => map!(|x| gelu(Vectors(simd), TANH_GELU, x)[1]),
        _ => out.iter_mut().zip(x).for_each(|(out, &x)| *out = op.apply(x.into()) as f32),
    }
}

/// `out = op(a, b)`, or `op(out, b)` if there is no `a`.
pub fn binary(isa: Isa, op: BinaryOp, a: Option<&Tensor>, b: &Tensor, out: &Tensor) {
    let operands = [b, a.unwrap_or(b)];
    in_chunks(
        isa,
        &operands[..1 + usize::from(a.is_some())],
        out,
        a.is_none(),
        &|inputs, out| vectorized!(isa, simd => binary_chunk(simd, op, inputs.get(1).copied(), inputs[0], out)),
    );
}

#[inline(always)]
fn binary_chunk<S: Simd>(simd: S, op: BinaryOp, a: Option<&[f32]>, b: &[f32], out: &mut [f32]) {
    macro_rules! map {
        (|$a:ident, $b:ident| $result:expr) => {
            match a {
                Some(a) => lanewise!(simd, [a, b] => [out], 0.0, |[$a, $b], _| [$result]),
                None => lanewise!(simd, [b] => [out], 0.0, |[$b], [$a]| [$result]),
            }
        };
    }
    let (one, zero) = (splat(simd, 1.0), splat(simd, 0.0));
    match op {
        BinaryOp::Add => map!(|a, b| a + b),
        BinaryOp::Sub => map!(|a, b| a - b),
        BinaryOp::Mul => map!(|a, b| a * b),
        BinaryOp::Div => map!(|a, b| a / b),
        BinaryOp::Maximum => map!(|a, b| maximum::<S>(a, b)),
        BinaryOp::Minimum => map!(|a, b| minimum::<S>(a, b)),
        BinaryOp::Equal => map!(|a, b| a.simd_eq(b).select(one, zero)),
        BinaryOp::Less => map!(|a, b| a.simd_lt(b).select(one, zero)),
        BinaryOp::Pow | BinaryOp::Hash => {
            for (i, out) in out.iter_mut().enumerate() {
                let a = a.map_or(*out, |a| a[i]);
                *out =
                    if op == BinaryOp::Pow { a.powf(b[i]) } else { op.apply(a.into(), b[i].into()) as f32 };
            }
        }
    }
}

pub fn select(isa: Isa, operands: [&Tensor; 3], out: &Tensor) {
    #[inline(always)]
    fn chunk<S: Simd>(simd: S, inputs: [&[f32]; 3], out: &mut [f32]) {
        let zero: Vector<S> = splat(simd, 0.0);
        lanewise!(simd, inputs => [out], 0.0, |[condition, a, b], _| [condition.simd_eq(zero).select(b, a)]);
    }
    in_chunks(
        isa,
        &operands,
        out,
        false,
        &|x, out| vectorized!(isa, simd => chunk(simd, [x[0], x[1], x[2]], out)),
    );
}

type Kernel<'a> = &'a (dyn Fn(&[&[f32]], &mut [f32]) + Sync);

/// Calls `kernel` on matching chunks of the inputs and of `out`. `reads_out` says that it needs the old values.
fn in_chunks(isa: Isa, inputs: &[&Tensor], out: &Tensor, reads_out: bool, kernel: Kernel) {
    if out.is_empty() {
        return;
    }
    let locks: Vec<_> = inputs.iter().map(|x| host::read::<u8>(x)).collect();
    let sources: Vec<_> =
        inputs.iter().zip(&locks).map(|(x, bytes)| (Strided::of(isa, x), &**bytes)).collect();
    let target = Strided::of(isa, out);
    // Writes `elements` of `out`, whose memory from position `first` on is `bytes`.
    let run = |elements: Range<usize>, first: usize, bytes: &mut [u8]| {
        let size = CHUNK.min(elements.len());
        let mut scratch = vec![0.0; size * (sources.len() + 1)];
        for start in elements.clone().step_by(CHUNK) {
            let chunk = start..elements.end.min(start + CHUNK);
            let mut buffers = scratch.chunks_mut(size).map(|buffer| &mut buffer[..chunk.len()]);
            let mut read: [&[f32]; 3] = Default::default();
            for ((source, bytes), read) in sources.iter().zip(&mut read) {
                let buffer = buffers.next().unwrap();
                // A single number, broadcast, is already in its buffer after the first chunk.
                let unchanged = start > elements.start && source.layout.strides() == [0];
                *read = if unchanged { buffer } else { source.read(bytes, 0, chunk.clone(), buffer) };
            }
            let read = &read[..sources.len()];
            if target.is_dense() {
                kernel(read, &mut bytemuck::cast_slice_mut(bytes)[chunk.start - first..chunk.end - first]);
                continue;
            }
            let buffer = buffers.next().unwrap();
            if reads_out {
                target.read(bytes, first, chunk.clone(), buffer);
            }
            kernel(read, buffer);
            target.write(buffer, chunk, bytes, first);
        }
    };
    let mut rest = &mut *host::write::<u8>(out);
    let step = if target.is_ascending() { threads::per_job(out.len(), 1) } else { out.len() };
    // From the last part back, each takes the memory from its first element on.
    let parts = (0..out.len()).step_by(step).rev().map(|start| {
        let first = target.layout.position(start);
        let bytes = rest.split_off_mut(first * out.dtype().size()..).expect("an element lies in its memory");
        (start..out.len().min(start + step), first, bytes)
    });
    threads::share(parts, |(elements, first, bytes)| run(elements, first, bytes));
}

/// Converts between a tensor's memory and contiguous f32.
struct Strided {
    isa: Isa,
    layout: Layout,
    dtype: DType,
}

impl Strided {
    fn of(isa: Isa, x: &Tensor) -> Self {
        Self { isa, layout: x.layout().merged(), dtype: x.dtype() }
    }

    fn is_dense(&self) -> bool {
        self.dtype == DType::F32 && self.layout.strides() == [1]
    }

    /// Whether later elements lie later in memory.
    fn is_ascending(&self) -> bool {
        let extent = |inner: usize, (size, stride): (usize, usize)| {
            (stride >= inner).then(|| inner + (size - 1) * stride)
        };
        self.layout.axes().rev().try_fold(1, extent).is_some()
    }

    /// Cuts `elements` into runs along the last axis: `(position in memory from first, stride, place in the chunk)`.
    fn runs(
        &self,
        first: usize,
        elements: Range<usize>,
    ) -> impl Iterator<Item = (usize, usize, Range<usize>)> {
        let (size, stride) = self.layout.axes().next_back().expect("a merged layout has an axis");
        let mut next = elements.start;
        std::iter::from_fn(move || {
            let start = next;
            next = elements.end.min(start - start % size + size);
            let place = start - elements.start..next - elements.start;
            (start < next).then(|| (self.layout.position(start) - first, stride, place))
        })
    }

    /// The elements as f32: in place if they are dense, or else copied to `buffer`.
    fn read<'a>(
        &self,
        bytes: &'a [u8],
        first: usize,
        elements: Range<usize>,
        buffer: &'a mut [f32],
    ) -> &'a [f32] {
        if self.is_dense() {
            return &bytemuck::cast_slice(bytes)[elements.start - first..elements.end - first];
        }
        for (position, stride, place) in self.runs(first, elements) {
            let run = position..position + place.len();
            let out = &mut buffer[place];
            match (self.dtype, stride) {
                (DType::F32, 1) => out.copy_from_slice(&bytemuck::cast_slice(bytes)[run]),
                (DType::Bf16, 1) => bytemuck::cast_slice::<_, bf16>(bytes)[run].convert_to_f32_slice(out),
                (DType::F16, 1) => bytemuck::cast_slice::<_, f16>(bytes)[run].convert_to_f32_slice(out),
                (dtype, _) => with_element!(dtype, T => {
                    let memory = &bytemuck::cast_slice::<_, T>(bytes)[position..];
                    if stride == 0 {
                        out.fill(memory[0].to_f64() as f32);
                    } else {
                        out.iter_mut().zip(memory.iter().step_by(stride)).for_each(|(out, &x)| *out = x.to_f64() as f32);
                    }
                }),
            }
        }
        buffer
    }

    fn write(&self, buffer: &[f32], elements: Range<usize>, bytes: &mut [u8], first: usize) {
        for (position, stride, place) in self.runs(first, elements) {
            let run = position..position + place.len();
            let values = &buffer[place];
            match (self.dtype, stride) {
                (DType::F32, 1) => bytemuck::cast_slice_mut(bytes)[run].copy_from_slice(values),
                (DType::Bf16, 1) => {
                    let pairs = bytemuck::cast_slice_mut(bytes)[run].iter_mut().zip(values);
                    vectorized!(self.isa, _ => for (out, &x) in pairs { *out = bf16::from_f32(x) })
                }
                (DType::F16, 1) => {
                    bytemuck::cast_slice_mut::<_, f16>(bytes)[run].convert_from_f32_slice(values)
                }
                (dtype, _) => with_element!(dtype, T => {
                    let memory = bytemuck::cast_slice_mut::<_, T>(bytes)[position..].iter_mut().step_by(stride);
                    memory.zip(values).for_each(|(out, &x)| *out = <T as Element>::from_f64(x.into()));
                }),
            }
        }
    }
}
