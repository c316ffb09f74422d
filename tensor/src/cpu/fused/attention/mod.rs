//! Attention over ragged sentences. One head of one span is small enough to stay in the first-level cache,
//! so its weights are never stored: the backward pass makes them again.
//!
//! Weights are kept as `[keys, queries]`. Each lane of a vector is then one query, so a softmax needs no sums
//! across lanes, and only the queries have to be transposed. Every other operand is read where it lies.

mod few_queries;
mod softmax;

use std::ops::Range;

use crate::cpu::gemm::{Gemm, Matrix, MatrixMut};
use crate::cpu::isa::{Isa, vectorized};
use crate::cpu::vectors::prefetch;
use crate::cpu::{Cpu, dense, threads};
use crate::fused::{AttentionPattern, Heads, Span};
use crate::{Precision, Tensor, host};

/// Up to this many queries, as in decoding, dot products are quicker than products of matrices.
const FEW_QUERIES: usize = 6;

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
        let (mut q, mut weights) = (Vec::new(), Vec::new());
        for span in spans {
            let out = work.take(&mut rest, span.queries.clone());
            if key_rows.is_some() || span.queries.len() <= FEW_QUERIES {
                vectorized!(cpu.isa, simd => work.by_dot_products(simd, span, key_rows, &mut weights, out));
                continue;
            }
            let q = work.transposed(work.qkv[0], span, &mut q);
            for head in 0..heads.count {
                let [_, _, v] = work.operands(span, head);
                work.multiply(work.weights(span, head, q, &mut weights).t(), v, head, out);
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
        let [mut q_t, mut upstream_t, mut weights, mut d_scores] = Default::default();
        let mut keys_done = spans[0].keys.start;
        for span in spans {
            let [d_q, d_k, d_v] = work.take_gradients(&mut rest, &mut keys_done, span);
            let q_t = work.transposed(work.qkv[0], span, &mut q_t);
            let upstream_t = work.transposed(upstream, span, &mut upstream_t);
            for head in 0..heads.count {
                let [q, k, v] = work.operands(span, head);
                let d_out = work.head(upstream, &span.queries, head);
                work.multiply(work.weights(span, head, q_t, &mut weights), d_out, head, d_v);
                work.all_pairs(v, upstream_t, head, &mut d_scores);
                let stride = q_t.columns;
                vectorized!(cpu.isa, simd => softmax::backward(simd, &weights, stride, work.scale, &mut d_scores));
                for query in 0..q.rows {
                    let column = d_scores.iter().skip(query).step_by(stride);
                    work.bias_places(span, head, query)
                        .zip(column)
                        .for_each(|(at, g)| d_bias[at] += g / work.scale);
                }
                let d_scores = Matrix::new(&d_scores, k.rows, q.rows, stride);
                work.multiply(d_scores.t(), k, head, d_q);
                work.multiply(d_scores, q, head, d_k);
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
            self.gemm.small(a, b, out);
        }
    }

    /// The span's queries' rows of `x`, as `[width, queries]`. Its rows are filled up to whole vectors.
    fn transposed<'b>(&self, x: &[f32], span: &Span, room: &'b mut Vec<f32>) -> Matrix<'b> {
        let stride = span.queries.len().max(1).next_multiple_of(self.gemm.lanes());
        room.resize(self.width * stride, 0.0);
        let rows =
            Matrix::new(&x[span.queries.start * self.width..], span.queries.len(), self.width, self.width);
        self.gemm.pack_panels(rows.t(), stride, room);
        Matrix::new(room, self.width, stride, stride)
    }

    /// Writes to `room` the product of `a: [keys, head_width]` with one head's rows of `transposed`.
    fn all_pairs(&self, a: Matrix, transposed: Matrix, head: usize, room: &mut Vec<f32>) {
        let stride = transposed.columns;
        room.resize(a.rows * stride, 0.0);
        let b = transposed.part(head * self.head_width..(head + 1) * self.head_width, 0..stride);
        self.gemm.small(a, b, MatrixMut::new(room, a.rows, stride, stride));
    }

    /// `softmax(scale·q·kᵀ + bias)ᵀ`: `[keys, queries]`.
    fn weights<'b>(&self, span: &Span, head: usize, q_t: Matrix, room: &'b mut Vec<f32>) -> Matrix<'b> {
        self.ask_for_next_span(span, head);
        self.all_pairs(self.operands(span, head)[1], q_t, head, room);
        let queries = span.queries.len();
        vectorized!(self.isa, simd => self.weigh(simd, span, room, queries, |query| (query, head)));
        Matrix::new(room, span.keys.len(), queries, q_t.columns)
    }

    /// Each head prefetches a share of the rows that follow, since heads read rows in pieces too short for the
    /// processor to foresee.
    fn ask_for_next_span(&self, span: &Span, head: usize) {
        for (x, rows) in self.qkv.into_iter().zip([&span.queries, &span.keys, &span.keys]) {
            let share = rows.len() * self.head_width;
            let start = rows.end * self.width + head * share;
            prefetch(x.get(start..start + share).unwrap_or_default());
        }
    }
}
