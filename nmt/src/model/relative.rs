//! T5's relative positions (Raffel et al., 2020, section 2.1).

use atumpan_autograd::{Init, Scope, Var};
use atumpan_tensor::Tensor;

use super::{Positions, StackConfig};

/// A learned number for each head and each bucket of distances. All the layers of a stack share it.
#[derive(Clone)]
pub struct RelativeBias {
    /// `[buckets, heads]`.
    table: Var,
    /// The bucket of each distance from `−max_distance` to `max_distance`.
    buckets: Tensor,
}

impl RelativeBias {
    /// `None` for a stack with other positions. One that `looks_ahead` gives half of its buckets to later keys.
    pub fn new(scope: &Scope, config: &StackConfig, looks_ahead: bool) -> Option<Self> {
        let Positions::Relative { buckets: count, max_distance } = config.positions else { return None };
        let each_way = if looks_ahead { count / 2 } else { count };
        let earlier = (0..=max_distance).rev().map(|distance| bucket(distance, each_way, max_distance));
        let later = (1..=max_distance).map(|distance| {
            if looks_ahead { each_way + bucket(distance, each_way, max_distance) } else { 0 }
        });
        let buckets: Vec<_> = earlier.chain(later).map(|bucket| bucket as u32).collect();
        Some(Self {
            table: scope.parameter("relative_bias", [count, config.heads], Init::Normal(0.1)),
            buckets: Tensor::vector(&buckets, scope.device()),
        })
    }

    /// `[heads, 2·max_distance + 1]`.
    pub fn by_distance(&self) -> Var {
        self.table.index_select(0, &self.buckets).t()
    }
}

/// Half of the buckets hold one distance each. The others grow wider, logarithmically.
fn bucket(distance: usize, buckets: usize, max_distance: usize) -> usize {
    let exact = buckets / 2;
    if distance < exact {
        return distance;
    }
    // In base 2 the edges of T5's buckets come out exactly.
    let octaves = |distance: usize| (distance as f64 / exact as f64).log2();
    let wide = octaves(distance) * (buckets - exact) as f64 / octaves(max_distance);
    (exact + wide as usize).min(buckets - 1)
}
