//! Records a backend's attention kernel. The definition is `scaled_dot_product_attention` in `atumpan-nmt`.

use atumpan_tensor::Tensor;
use atumpan_tensor::fused::Heads;

use super::{AttentionPattern, check, kernels, matrix, same_kernels};
use crate::{Gradient, Var};

/// How a query and a key are scored: `scale·q·k + bias`, in each head.
#[derive(Clone)]
pub struct Scoring {
    /// How many heads share the width.
    pub heads: usize,
    /// `1 / √d` in the paper. It must be above 0.
    pub scale: f32,
    /// `[heads, 2·reach + 1]`: a number for each [distance](super::Span::distance_column), as T5 has.
    pub bias: Option<Var>,
}

impl Scoring {
    /// As in the paper, for heads of width `d`.
    pub fn scaled(heads: usize, d: usize) -> Self {
        Self { heads, scale: (d as f32).sqrt().recip(), bias: None }
    }

    fn for_kernels(&self) -> Heads<'_> {
        Heads { count: self.heads, scale: self.scale, bias: self.bias.as_ref().map(Var::value) }
    }
}

/// Multi-head attention of `q: [queries, width]` over `k` and `v: [keys, width]`, or `None` where the caller
/// must use the definition.
#[track_caller]
pub fn attention_kernel(qkv: [&Var; 3], scoring: &Scoring, pattern: &AttentionPattern) -> Option<Var> {
    const OP: &str = "attention";
    let ([q, k, v], heads) = (qkv.map(Var::value), scoring.heads);
    let ([queries, width], [keys, _]) = (matrix(OP, q), matrix(OP, k));
    check(OP, q, k, &[keys, width], q.dtype());
    check(OP, k, v, &[keys, width], q.dtype());
    assert!(
        width >= heads && heads > 0 && width % heads == 0,
        "{OP}: width {width} has no {heads} equal heads"
    );
    let (is_indirect, (query_end, key_end)) = (pattern.key_rows().is_some(), pattern.ends());
    let fits = query_end == queries && (is_indirect || key_end <= keys);
    assert!(
        fits,
        "{OP}: spans that end at ({query_end}, {key_end}) do not fit {:?} and {:?}",
        q.shape(),
        k.shape()
    );
    assert!(scoring.scale > 0.0, "{OP}: the scale {} is not above 0", scoring.scale);
    if let Some(bias) = &scoring.bias {
        check(OP, q, bias.value(), &[heads, bias.size(-1) | 1], q.dtype());
    }
    let operands = Vec::from_iter(qkv.into_iter().chain(&scoring.bias));
    let has_no_kernel = (is_indirect && operands.iter().any(|x| x.needs_gradient()))
        || (scoring.bias.is_some() && !pattern.has_own_rows());
    let y = kernels(q).filter(|_| !has_no_kernel)?.attention([q, k, v], scoring.for_kernels(), pattern);

    let (saved, scoring, pattern) = ([q, k, v].map(Tensor::clone), scoring.clone(), pattern.clone());
    Some(Var::record_many(OP, y, &operands, move |g| {
        let gradients =
            same_kernels(g).attention_backward(g, saved.each_ref(), scoring.for_kernels(), &pattern);
        gradients.into_iter().map(Gradient::from).collect()
    }))
}
