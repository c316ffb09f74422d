//! Holds a backend's attention kernels to [`multi_head_attention`]'s definition, and gathers the whole suite.

use atumpan_autograd::fused::{AttentionPattern, Scoring, Span};
use atumpan_autograd::testing::matches_definition;
use atumpan_tensor::testing::{Property, ids, primitives, size};
use atumpan_tensor::{Device, Precision};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::model::multi_head_attention;

/// The rows of a cache.
const CACHED: usize = 50;

/// What must hold on every device: for the primitives, the fused ops, and attention.
pub fn suite() -> Vec<Property> {
    [primitives::ALL, atumpan_autograd::testing::ALL, ALL].concat()
}

/// For each sentence, its queries, its keys, and the keys before them that nothing sees.
fn sentences() -> impl Strategy<Value = Vec<[usize; 3]>> {
    vec((size(33), size(65), 0..3usize).prop_map(<[usize; 3]>::from), 1..4)
}

fn head_width() -> impl Strategy<Value = usize> {
    prop::sample::select(vec![1, 7, 16, 17, 32, 64])
}

fn pattern(sentences: &[[usize; 3]], causal: bool) -> AttentionPattern {
    let spans = sentences.iter().scan((0, 0), |ends, &[queries, keys, unseen]| {
        let span = Span { queries: ends.0..ends.0 + queries, keys: ends.1 + unseen..ends.1 + unseen + keys };
        *ends = (span.queries.end, span.keys.end);
        Some(span)
    });
    let full = AttentionPattern::full(spans.collect());
    if causal { full.causal() } else { full }
}

/// With bf16, a kernel may round the weights and their gradients before it multiplies by them.
fn tolerance(device: &Device) -> f64 {
    if device.backend().precision() == Precision::Bf16 { 0.05 } else { 1e-4 }
}

atumpan_tensor::properties! {
    fn attention(device, sentences in sentences(), heads in 1..4usize, width in head_width(), causal in any::<bool>(), seed in any::<u64>()) {
        let (queries, keys) = pattern(&sentences, causal).ends();
        let [q, kv] = [queries, keys + 1].map(|rows| [rows, heads * width]);
        matches_definition(device, &[&q, &kv, &kv], seed, tolerance(device), |x| {
            multi_head_attention(&x[0], &x[1], &x[2], &Scoring::scaled(heads, width), &pattern(&sentences, causal))
        });
    }

    fn self_attention_with_a_bias(device, lengths in vec(size(65), 1..4), heads in 1..3usize, width in head_width(), reach in size(47), causal in any::<bool>(), seed in any::<u64>()) {
        let sentences = Vec::from_iter(lengths.iter().map(|&length| [length, length, 0]));
        let qkv = [lengths.iter().sum(), heads * width];
        matches_definition(device, &[&qkv, &qkv, &qkv, &[heads, 2 * reach + 1]], seed, tolerance(device), |x| {
            let scoring = Scoring { heads, scale: 0.2, bias: Some(x[3].clone()) };
            multi_head_attention(&x[0], &x[1], &x[2], &scoring, &pattern(&sentences, causal))
        });
    }

    fn a_bias_through_a_cache(device, pasts in vec(size(131), 1..4), heads in 1..3usize, width in head_width(), reach in size(47), seed in any::<u64>()) {
        let sentences = Vec::from_iter(pasts.iter().map(|&past| [1, past, 0]));
        let key_rows = ids([pasts.iter().sum()], CACHED, seed, &Device::reference()).to_vec::<u32>().unwrap();
        let [q, kv] = [pasts.len(), CACHED].map(|rows| [rows, heads * width]);
        matches_definition(device, &[&q, &kv, &kv, &[heads, 2 * reach + 1]], seed, tolerance(device), |x| {
            let scoring = Scoring { heads, scale: 0.2, bias: Some(x[3].clone()) };
            multi_head_attention(&x[0], &x[1], &x[2], &scoring, &pattern(&sentences, false).through(&key_rows, x[0].device()))
        });
    }

    fn attention_through_a_cache(device, sentences in sentences(), heads in 1..4usize, width in head_width(), seed in any::<u64>()) {
        let (queries, keys) = pattern(&sentences, false).ends();
        let key_rows = ids([keys], CACHED, seed, &Device::reference()).to_vec::<u32>().unwrap();
        let [q, kv] = [queries, CACHED].map(|rows| [rows, heads * width]);
        matches_definition(device, &[&q, &kv, &kv], seed, tolerance(device), |x| {
            multi_head_attention(&x[0], &x[1], &x[2], &Scoring::scaled(heads, width), &pattern(&sentences, false).through(&key_rows, x[0].device()))
        });
    }
}
