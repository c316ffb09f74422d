//! Records a backend's attention kernel. The definition is `scaled_dot_product_attention` in `atumpan-nmt`.

use super::{AttentionPattern, check, kernels, matrix, same_kernels};
use crate::Var;

/// Multi-head attention of `q: [queries, width]` over `k` and `v: [keys, width]`, or `None` where the caller
/// must use the definition.
#[track_caller]
pub fn attention_kernel(qkv: [&Var; 3], heads: usize, pattern: &AttentionPattern) -> Option<Var> {
    const OP: &str = "attention";
    let [q, k, v] = qkv.map(Var::value);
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
    if is_indirect && qkv.iter().any(|x| x.needs_gradient()) {
        return None;
    }

    let y = kernels(q)?.attention([q, k, v], heads, pattern);
    let (saved, pattern) = ([q, k, v].map(Clone::clone), pattern.clone());
    Some(Var::record(OP, y, qkv, move |g| {
        same_kernels(&saved[0]).attention_backward(g, saved.each_ref(), heads, &pattern)
    }))
}
