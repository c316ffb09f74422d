//! Attention for decoding: a few queries, whose keys may be scattered over a cache.

use fearless_simd::prelude::*;

use super::Work;
use crate::cpu::vectors::{dot, lanes, load, prefetch, splat, store};
use crate::fused::Span;

/// The vectors of one output that are summed at once.
const HELD: usize = 4;

impl Work<'_> {
    /// A key at a time, for all heads and queries, so that each row is read once, whole, and where it lies.
    #[inline(always)]
    pub(super) fn by_dot_products<S: Simd>(
        &self,
        simd: S,
        span: &Span,
        key_rows: Option<&[u32]>,
        room: &mut Vec<f32>,
        out: &mut [f32],
    ) {
        let ([q, k, v], width, head_width) = (self.qkv, self.width, self.head_width);
        let (heads, q) = (width / head_width, &q[span.queries.start * width..span.queries.end * width]);
        let columns = span.queries.len() * heads;
        let stride = columns.max(1).next_multiple_of(lanes::<S>());
        let start_of = |key: usize| {
            key_rows.map_or(span.keys.start + key, |rows| rows[span.keys.start + key] as usize) * width
        };

        // room: [keys, queries·heads]
        room.resize(span.keys.len() * stride, 0.0);
        for (key, dots) in room.chunks_mut(stride).enumerate() {
            let row = &k[start_of(key)..][..width];
            prefetch(&v[start_of(key)..][..width]);
            prefetch(&k[start_of((key + 1).min(span.keys.len() - 1))..][..width]);
            for query in 0..span.queries.len() {
                for head in 0..heads {
                    let own = &q[query * width + head * head_width..][..head_width];
                    dots[query * heads + head] = dot(simd, own, &row[head * head_width..][..head_width]);
                }
            }
        }
        self.weigh(simd, span, room, columns, |column| (column / heads, column % heads));

        // A few vectors of the output stay in registers while the values pass by.
        for (column, out) in out.chunks_mut(head_width).enumerate() {
            let starts = (column % heads * head_width..).step_by(HELD * lanes::<S>());
            for (start, out) in starts.zip(out.chunks_mut(HELD * lanes::<S>())) {
                let mut mixed = [splat(simd, 0.0); HELD];
                for key in 0..self.pattern.visible(span, column / heads) {
                    let (weight, values) = (room[key * stride + column], &v[start_of(key) + start..]);
                    for (part, sum) in mixed.iter_mut().enumerate() {
                        let values = values.get(part * lanes::<S>()..).unwrap_or(&[]);
                        *sum = load(simd, values, 0.0).mul_add(weight, *sum);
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
