//! Attention (section 3.2 of the paper).

use atumpan_autograd::fused::{AttentionPattern, Scoring, Span, attention_kernel};
use atumpan_autograd::{Init, Scope, Var};
use atumpan_tensor::Tensor;

use super::blocks::Linear;
use super::probe::Probe;
use super::{RelativeBias, StackConfig};

/// Equation 1: `softmax(Q·Kᵀ / √d)·V`, where `scale` is `1 / √d`.
///
/// `q: [heads, queries, d]`; `k` and `v: [heads, keys, d]`. `mask` is added to the scores: −∞ hides a key.
pub fn scaled_dot_product_attention(q: &Var, k: &Var, v: &Var, scale: f32, mask: &Var) -> Var {
    let scores = q.matmul(&k.t()) * f64::from(scale); // [heads, queries, keys]
    let weights = (scores + mask).softmax(-1);
    weights.matmul(v) // [heads, queries, d]
}

/// Attends with each head in each sentence, and joins the results. Every matrix is `[tokens, heads·d]`.
pub fn multi_head_attention(q: &Var, k: &Var, v: &Var, scoring: &Scoring, pattern: &AttentionPattern) -> Var {
    if let Some(fused) = attention_kernel([q, k, v], scoring, pattern) {
        return fused;
    }
    let [k, v] = [k, v].map(|x| pattern.key_rows().map_or(x.clone(), |rows| x.index_select(0, rows)));
    let mut outputs = vec![q.slice(0, 0..0)];
    for span in pattern.spans() {
        let q = split_heads(&q.slice(0, span.queries.clone()), scoring.heads);
        let [k, v] = [&k, &v].map(|x| split_heads(&x.slice(0, span.keys.clone()), scoring.heads));
        let mask = mask(pattern, span, scoring.bias.as_ref(), q.value());
        let mixed = scaled_dot_product_attention(&q, &k, &v, scoring.scale, &mask);
        outputs.push(mixed.transpose(0, 1).reshape([span.queries.len(), scoring.heads * q.size(2)]));
    }
    Var::concat(&outputs, 0)
}

/// From `[tokens, heads·d]` to `[heads, tokens, d]`.
pub(super) fn split_heads(x: &Var, heads: usize) -> Var {
    x.reshape([x.size(0), heads, x.size(1) / heads]).transpose(0, 1)
}

/// `[queries, keys]`; or `[heads, queries, keys]`, with each pair's bias for its distance.
pub(super) fn mask(pattern: &AttentionPattern, span: &Span, bias: Option<&Var>, like: &Tensor) -> Var {
    let (queries, keys) = (span.queries.len(), span.keys.len());
    let pairs = || (0..queries).flat_map(|query| (0..keys).map(move |key| (query, key)));
    let cells =
        pairs().map(|(query, key)| if key < pattern.visible(span, query) { 0.0 } else { -f32::INFINITY });
    let mask = Tensor::new(&Vec::from_iter(cells), [queries, keys], like.device()).cast(like.dtype());
    let Some(bias) = bias else { return Var::constant(mask) };
    let columns = pairs().map(|(query, key)| span.distance_column(query, key, bias.size(1) / 2) as u32);
    let biases = bias.index_select(1, &Tensor::vector(&Vec::from_iter(columns), like.device()));
    biases.reshape([bias.size(0), queries, keys]) + Var::constant(mask)
}

/// What can be attended to, each `[tokens, heads·d]`. Decoding computes them once, and keeps them.
#[derive(Clone)]
pub struct KeysValues {
    /// What queries are compared with.
    pub keys: Var,
    /// What is mixed.
    pub values: Var,
}

/// `Concat(head₁, …, headₕ)·Wᴼ`, where `headᵢ = Attention(x·Wᵢ^Q, seen·Wᵢ^K, seen·Wᵢ^V)`.
#[derive(Clone)]
pub struct MultiHeadAttention {
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
    heads: usize,
    scale: f32,
    relative: Option<RelativeBias>,
    /// Does nothing, unless someone is looking inside.
    pub(super) probe: Probe,
}

impl MultiHeadAttention {
    /// All heads share one matrix for each projection.
    pub fn new(scope: &Scope, config: &StackConfig, relative: Option<RelativeBias>) -> Self {
        let &StackConfig { width, heads, head_width, .. } = config;
        let (inner, bias) = (heads * head_width, config.biases.then_some(Init::Constant(0.0)));
        // Query, key and value start as if they were one map from `width` to `3·inner`.
        let [query, key, value] = ["query", "key", "value"]
            .map(|name| Linear::new(&scope.child(name), [width, inner], width + 3 * inner, bias));
        let output = Linear::new(&scope.child("output"), [inner, width], inner + width, bias);
        let scale = if config.scale_attention { (head_width as f32).sqrt().recip() } else { 1.0 };
        Self { query, key, value, output, heads, scale, relative, probe: Probe::default() }
    }

    /// Projects the tokens that will be attended to.
    pub fn keys_values(&self, seen: &Var) -> KeysValues {
        KeysValues { keys: self.key.forward(seen), values: self.value.forward(seen) }
    }

    /// What each token of `x: [tokens, width]` gathers from those that `pattern` lets it see.
    pub fn forward(&self, x: &Var, seen: &KeysValues, pattern: &AttentionPattern) -> Var {
        let bias = self.relative.as_ref().map(RelativeBias::by_distance);
        let scoring = Scoring { heads: self.heads, scale: self.scale, bias };
        let queries = self.query.forward(x);
        self.probe.note_attention(&queries, seen, &scoring, pattern);
        let heads = multi_head_attention(&queries, &seen.keys, &seen.values, &scoring, pattern);
        self.output.forward(&self.probe.switched_on(heads))
    }
}
