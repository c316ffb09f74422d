//! Attention over ragged sentences. One head of one span is small enough to stay in the first-level cache,
//! so its weights are never stored: the backward pass makes them again.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::cpu::functions::softmax_exp;
use crate::cpu::gemm::{Epilogue, Gemm, Matrix, MatrixMut, Right};
use crate::cpu::isa::{Isa, vectorized};
use crate::cpu::vectors::{Vector, dot, lanes, lanewise, largest, load, prefetch, splat, store};
use crate::cpu::{Cpu, dense, threads};
use crate::fused::{AttentionPattern, Heads, Span};
use crate::{Precision, Tensor, host};

/// Up to this many queries, as in decoding, dot products are quicker than packing the keys.
const FEW_QUERIES: usize = 6;
/// The vectors of one output that are summed at once.
const HELD: usize = 4;

pub fn forward(cpu: &Cpu, qkv: &[Tensor; 3], heads: Heads, pattern: &AttentionPattern) -> Tensor {
    let out = qkv[0].empty_like(qkv[0].shape());
    let key_rows = pattern.key_rows().map(host::read::<u32>);
    let key_rows = key_rows.as_deref();
    if key_rows.unwrap_or(&[]).iter().any(|&row| cpu.reference.checked_id(row, qkv[1].size(0)).is_none()) {
        return out.scalar(f64::NAN).broadcast_to(out.shape());
    }
    let locks = qkv.each_ref().map(host::read::<f32>);
    let work = Work::new(cpu.isa, locks.each_ref().map(|lock| &**lock), out.size(1), heads, pattern);
    let mut lock = host::write::<f32>(&out);
    let mut rest = &mut *lock;
    let jobs = work.jobs().map(|spans| (spans, work.take(&mut rest, extent(spans).queries)));
    threads::share(jobs, |(spans, mut rest)| {
        let mut weights = Vec::new();
        for span in spans {
            let out = work.take(&mut rest, span.queries.clone());
            if key_rows.is_some() || span.queries.len() <= FEW_QUERIES {
                vectorized!(cpu.isa, simd => work.by_dot_products(simd, span, key_rows, &mut weights, out));
                continue;
            }
            for head in 0..heads.count {
                let [_, _, v] = work.operands(span, head);
                work.multiply(work.weights(span, head, &mut weights), v, head, out);
            }
        }
    });
    drop(lock);
    out
}

pub fn backward(
    cpu: &Cpu,
    upstream: &Tensor,
    qkv: &[Tensor; 3],
    heads: Heads,
    pattern: &AttentionPattern,
) -> Vec<Tensor> {
    assert!(pattern.key_rows().is_none(), "attention through a list of key rows has no backward kernel");
    let gradients = qkv.each_ref().map(|x| x.empty_like(x.shape()));
    if pattern.spans().iter().map(|span| span.keys.len()).sum::<usize>() < qkv[1].size(0) {
        gradients[1..].iter().for_each(|unseen_rows_included| unseen_rows_included.fill(0.0));
    }
    let (locks, upstream) = (qkv.each_ref().map(host::read::<f32>), &*host::read::<f32>(upstream));
    let work = Work::new(cpu.isa, locks.each_ref().map(|lock| &**lock), qkv[0].size(1), heads, pattern);
    let mut outputs = gradients.each_ref().map(host::write::<f32>);
    let (mut rest, mut keys_done) = (outputs.each_mut().map(|lock| &mut **lock), 0);
    let jobs =
        work.jobs().map(|spans| (spans, work.take_gradients(&mut rest, &mut keys_done, &extent(spans))));
    let d_biases = threads::share(jobs, |(spans, mut rest)| {
        let mut d_bias = vec![0.0; work.bias.len()];
        let (mut weights, mut d_scores, mut keys_done) = (Vec::new(), Vec::new(), spans[0].keys.start);
        for span in spans {
            let [d_q, d_k, d_v] = work.take_gradients(&mut rest, &mut keys_done, span);
            for head in 0..heads.count {
                let ([q, k, v], d_out) =
                    (work.operands(span, head), work.head(upstream, &span.queries, head));
                work.multiply(work.weights(span, head, &mut weights).t(), d_out, head, d_v);
                let stride = work.all_pairs(d_out, v, &mut d_scores);
                vectorized!(cpu.isa, simd => for (weights, row) in weights.chunks(stride).zip(d_scores.chunks_mut(stride)) {
                    softmax_backward(simd, weights, work.scale, row);
                });
                for (query, row) in d_scores.chunks(stride).enumerate() {
                    work.bias_places(span, head, query)
                        .zip(row)
                        .for_each(|(at, g)| d_bias[at] += g / work.scale);
                }
                let d_scores = Matrix::new(&d_scores, q.rows, k.rows, stride);
                work.multiply(d_scores, k, head, d_q);
                work.multiply(d_scores.t(), q, head, d_k);
            }
        }
        d_bias
    });
    drop(outputs);
    let d_bias = heads.bias.map(|bias| {
        Tensor::new(&d_biases.concat(), [d_biases.len(), bias.size(0), bias.size(1)], bias.device())
            .sum_to(bias.shape())
    });
    gradients.into_iter().chain(d_bias).collect()
}

/// The queries and keys from the first span to the last.
fn extent(spans: &[Span]) -> Span {
    let (first, last) = (&spans[0], &spans[spans.len() - 1]);
    Span { queries: first.queries.start..last.queries.end, keys: first.keys.start..last.keys.end }
}

/// What every span and head have in common.
struct Work<'a> {
    isa: Isa,
    gemm: Gemm,
    qkv: [&'a [f32]; 3],
    width: usize,
    head_width: usize,
    scale: f32,
    /// `[heads, 2·reach + 1]`, or empty.
    bias: Vec<f32>,
    reach: usize,
    pattern: &'a AttentionPattern,
}

impl<'a> Work<'a> {
    fn new(isa: Isa, qkv: [&'a [f32]; 3], width: usize, heads: Heads, pattern: &'a AttentionPattern) -> Self {
        let (gemm, head_width) = (Gemm::new(isa, Precision::F32), width / heads.count);
        let bias = heads.bias.map_or(Vec::new(), |bias| host::read(&dense(bias)).to_vec());
        let reach = bias.len() / heads.count / 2;
        Self { isa, gemm, qkv, width, head_width, scale: heads.scale, bias, reach, pattern }
    }

    /// For each key that a query sees, where their bias is. Nothing, if there is no bias.
    fn bias_places(&self, span: &Span, head: usize, query: usize) -> impl Iterator<Item = usize> {
        let keys = if self.bias.is_empty() { 0 } else { self.pattern.visible(span, query) };
        (0..keys).map(move |key| head * (2 * self.reach + 1) + span.distance_column(query, key, self.reach))
    }

    /// Turns a query's dot products into its weights.
    #[inline(always)]
    fn weigh<S: Simd>(&self, simd: S, span: &Span, head: usize, query: usize, row: &mut [f32]) {
        let unscale = self.scale.recip();
        self.bias_places(span, head, query)
            .zip(&mut *row)
            .for_each(|(at, dot)| *dot += self.bias[at] * unscale);
        softmax(simd, row, self.pattern.visible(span, query), self.scale);
    }

    fn jobs(&self) -> impl Iterator<Item = &'a [Span]> + use<'a> {
        let spans = self.pattern.spans();
        let pairs: usize = spans.iter().map(|span| span.queries.len().max(4) * span.keys.len()).sum();
        spans.chunks(threads::per_job(spans.len(), pairs / spans.len().max(1) * self.width / 4))
    }

    /// Splits that many rows off the front of `rest`.
    fn take<'b>(&self, rest: &mut &'b mut [f32], rows: Range<usize>) -> &'b mut [f32] {
        rest.split_off_mut(..rows.len() * self.width).expect("the spans lie inside the tensor")
    }

    /// Splits a span's rows off the gradients of q, k and v, passing over keys that no span sees.
    fn take_gradients<'b>(
        &self,
        rest: &mut [&'b mut [f32]; 3],
        keys_done: &mut usize,
        span: &Span,
    ) -> [&'b mut [f32]; 3] {
        let [d_q, d_k, d_v] = rest;
        let unseen = std::mem::replace(keys_done, span.keys.end)..span.keys.start;
        let [d_k, d_v] = [d_k, d_v].map(|rest| {
            self.take(rest, unseen.clone());
            self.take(rest, span.keys.clone())
        });
        [self.take(d_q, span.queries.clone()), d_k, d_v]
    }

    /// `[rows, head_width]` of a `[tokens, width]` matrix.
    fn head<'b>(&self, x: &'b [f32], rows: &Range<usize>, head: usize) -> Matrix<'b> {
        let columns = head * self.head_width..(head + 1) * self.head_width;
        Matrix::new(x, rows.end, self.width, self.width).part(rows.clone(), columns)
    }

    fn operands(&self, span: &Span, head: usize) -> [Matrix<'a>; 3] {
        let [q, k, v] = self.qkv;
        [self.head(q, &span.queries, head), self.head(k, &span.keys, head), self.head(v, &span.keys, head)]
    }

    /// Writes `a·b` to one head's columns of `out`.
    fn multiply(&self, a: Matrix, b: Matrix, head: usize, out: &mut [f32]) {
        if a.rows > 0 {
            let out = MatrixMut::new(&mut out[head * self.head_width..], a.rows, self.head_width, self.width);
            self.gemm.serial(a, Right::Plain(b), out, Epilogue::default());
        }
    }

    /// Writes `a·bᵀ` to `room` in rows of whole vectors, and returns their stride.
    fn all_pairs(&self, a: Matrix, b: Matrix, room: &mut Vec<f32>) -> usize {
        let stride = b.rows.max(1).next_multiple_of(self.gemm.lanes());
        room.resize(a.rows * stride, 0.0);
        if b.rows > 0 {
            self.gemm.serial(
                a,
                Right::Plain(b.t()),
                MatrixMut::new(room, a.rows, stride, stride),
                Epilogue::default(),
            );
        }
        stride
    }

    /// `softmax(scale·q·kᵀ + bias)`: `[queries, keys]`.
    fn weights<'b>(&self, span: &Span, head: usize, room: &'b mut Vec<f32>) -> Matrix<'b> {
        let [q, k, _] = self.operands(span, head);
        let stride = self.all_pairs(q, k, room);
        vectorized!(self.isa, simd => for (query, row) in room.chunks_mut(stride).enumerate() {
            self.weigh(simd, span, head, query, row);
        });
        Matrix::new(room, q.rows, k.rows, stride)
    }

    /// A key at a time, for all heads and queries, so that each row is read once, whole, and where it lies.
    #[inline(always)]
    fn by_dot_products<S: Simd>(
        &self,
        simd: S,
        span: &Span,
        key_rows: Option<&[u32]>,
        room: &mut Vec<f32>,
        out: &mut [f32],
    ) {
        let ([q, k, v], width, head_width) = (self.qkv, self.width, self.head_width);
        let (heads, stride) = (width / head_width, span.keys.len().max(1).next_multiple_of(lanes::<S>()));
        let start_of = |key: usize| {
            key_rows.map_or(span.keys.start + key, |rows| rows[span.keys.start + key] as usize) * width
        };
        let seeing = |key: usize| {
            (0..span.queries.len()).filter(move |&query| key < self.pattern.visible(span, query))
        };

        // room: [queries, heads, keys]
        room.resize(span.queries.len() * heads * stride, 0.0);
        for key in 0..span.keys.len() {
            let row = &k[start_of(key)..][..width];
            prefetch(&v[start_of(key)..][..width]);
            prefetch(&k[start_of((key + 1).min(span.keys.len() - 1))..][..width]);
            for query in seeing(key) {
                let own = q[(span.queries.start + query) * width..][..width].chunks_exact(head_width);
                for (head, (q, k)) in own.zip(row.chunks_exact(head_width)).enumerate() {
                    room[(query * heads + head) * stride + key] = dot(simd, q, k);
                }
            }
        }
        for (index, row) in room.chunks_mut(stride).enumerate() {
            self.weigh(simd, span, index % heads, index / heads, row);
        }
        // A few vectors of the output stay in registers while the values pass by.
        for (index, (out, weights)) in out.chunks_mut(head_width).zip(room.chunks(stride)).enumerate() {
            let (weights, first) =
                (&weights[..self.pattern.visible(span, index / heads)], index % heads * head_width);
            for (column, out) in
                (first..).step_by(HELD * lanes::<S>()).zip(out.chunks_mut(HELD * lanes::<S>()))
            {
                let mut mixed = [splat(simd, 0.0); HELD];
                for (key, &weight) in weights.iter().enumerate() {
                    let values = &v[start_of(key) + column..];
                    for (part, sum) in mixed.iter_mut().enumerate() {
                        *sum = load(simd, values.get(part * lanes::<S>()..).unwrap_or(&[]), 0.0)
                            .mul_add(weight, *sum);
                    }
                }
                mixed
                    .into_iter()
                    .zip(out.chunks_mut(lanes::<S>()))
                    .for_each(|(sum, out)| store::<S>(sum, out));
            }
        }
    }
}

/// Softmax of `scale·row[..visible]`, and zeros after it. The row is a whole number of vectors.
#[inline(always)]
fn softmax<S: Simd>(simd: S, row: &mut [f32], visible: usize, scale: f32) {
    let mut places = Vector::<S>::from_fn(simd, |lane| lane as f32);
    lanewise!(simd, [] => [&mut *row], 0.0, |_, [score]| {
        let seen = places.simd_lt(visible as f32);
        places += lanes::<S>() as f32;
        [seen.select(score * scale, splat(simd, f32::NEG_INFINITY))]
    });
    let (most, mut totals) = (largest(simd, row).max(f32::MIN), splat(simd, 0.0));
    lanewise!(simd, [] => [&mut *row], 0.0, |_, [score]| {
        let power = softmax_exp(simd, score - most);
        totals += power;
        [power]
    });
    // The largest power is 1, so only a row that sees nothing has a smaller total.
    let share = totals.reduce_sum().max(1.0).recip();
    lanewise!(simd, [] => [row], 0.0, |_, [power]| [power * share]);
}

/// Turns the gradient `g` of the weights `p` into that of the unscaled scores: `scale·p·(g − Σ p·g)`.
#[inline(always)]
fn softmax_backward<S: Simd>(simd: S, weights: &[f32], scale: f32, gradient: &mut [f32]) {
    let expected = dot(simd, weights, gradient);
    lanewise!(simd, [weights] => [gradient], 0.0, |[p], [g]| [p * scale * (g - expected)]);
}
