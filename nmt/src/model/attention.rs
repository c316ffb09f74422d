//! Attention (section 3.2 of the paper).

use atumpan_autograd::fused::{AttentionPattern, Span, attention_kernel};
use atumpan_autograd::{Init, Scope, Var};
use atumpan_tensor::Tensor;

use super::blocks::Linear;

/// Equation 1: `softmax(Q·Kᵀ / √d)·V`.
///
/// `q: [heads, queries, d]`; `k` and `v: [heads, keys, d]`; `mask: [queries, keys]` is 0, or −∞ to hide a key.
pub fn scaled_dot_product_attention(q: &Var, k: &Var, v: &Var, mask: &Var) -> Var {
    let scores = q.matmul(&k.t()) / (q.size(-1) as f64).sqrt(); // [heads, queries, keys]
    let weights = (scores + mask).softmax(-1);
    weights.matmul(v) // [heads, queries, d]
}

/// Attends with each head in each sentence, and joins the results. Every matrix is `[tokens, heads·d]`.
pub fn multi_head_attention(q: &Var, k: &Var, v: &Var, heads: usize, pattern: &AttentionPattern) -> Var {
    if let Some(fused) = attention_kernel([q, k, v], heads, pattern) {
        return fused;
    }
    let [k, v] = [k, v].map(|x| pattern.key_rows().map_or(x.clone(), |rows| x.index_select(0, rows)));
    let width = q.size(1);
    let split = |x: Var| x.reshape([x.size(0), heads, width / heads]).transpose(0, 1);
    let mut outputs = vec![q.slice(0, 0..0)];
    for span in pattern.spans() {
        let q = split(q.slice(0, span.queries.clone()));
        let [k, v] = [&k, &v].map(|x| split(x.slice(0, span.keys.clone())));
        let mixed = scaled_dot_product_attention(&q, &k, &v, &mask(pattern, span, q.value()));
        outputs.push(mixed.transpose(0, 1).reshape([span.queries.len(), width]));
    }
    Var::concat(&outputs, 0)
}

fn mask(pattern: &AttentionPattern, span: &Span, like: &Tensor) -> Var {
    let (queries, keys) = (span.queries.len(), span.keys.len());
    let is_visible = |cell| cell % keys < pattern.visible(span, cell / keys);
    let cells: Vec<_> =
        (0..queries * keys).map(|cell| if is_visible(cell) { 0.0 } else { -f32::INFINITY }).collect();
    Var::constant(Tensor::new(&cells, [queries, keys], like.device()).cast(like.dtype()))
}

/// What can be attended to, each `[tokens, width]`. Decoding computes them once, and keeps them.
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
}

impl MultiHeadAttention {
    /// All heads share one matrix for each projection.
    pub fn new(scope: &Scope, width: usize, heads: usize) -> Self {
        let linear = |name, fan| Linear::new(&scope.child(name), [width, width], fan, Init::Constant(0.0));
        // Query, key and value start as if they were one map from `width` to `3·width`.
        let [query, key, value] = ["query", "key", "value"].map(|name| linear(name, 4 * width));
        Self { query, key, value, output: linear("output", 2 * width), heads }
    }

    /// Projects the tokens that will be attended to.
    pub fn keys_values(&self, seen: &Var) -> KeysValues {
        KeysValues { keys: self.key.forward(seen), values: self.value.forward(seen) }
    }

    /// What each token of `x: [tokens, width]` gathers from those that `pattern` lets it see.
    pub fn forward(&self, x: &Var, seen: &KeysValues, pattern: &AttentionPattern) -> Var {
        let queries = self.query.forward(x);
        self.output.forward(&multi_head_attention(&queries, &seen.keys, &seen.values, self.heads, pattern))
    }
}
