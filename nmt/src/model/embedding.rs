//! From token ids to vectors (sections 3.4 and 3.5).

use std::sync::{Arc, OnceLock};

use atumpan_autograd::Var;
use atumpan_tensor::{Device, Tensor};

use super::Tokens;

/// No sentence, read or written, has more tokens.
pub const MAX_POSITIONS: usize = 2048;

/// `[positions, width]`, with `sin(position / 10000^(2i / width))` in column `2i` and the cosine in `2i + 1`.
pub fn sinusoids(positions: usize, width: usize, device: &Device) -> Tensor {
    let slowness: Vec<_> =
        (0..width).step_by(2).map(|even| 10_000f64.powf(even as f64 / width as f64)).collect();
    let mut table = Vec::with_capacity(positions * width);
    for position in 0..positions {
        let waves =
            slowness.iter().flat_map(|slowness| <[f64; 2]>::from((position as f64 / slowness).sin_cos()));
        table.extend(waves.take(width).map(|wave| wave as f32));
    }
    Tensor::new(&table, [positions, width], device)
}

/// Adds positions to embedded tokens. The sinusoids are computed at their first use.
#[derive(Clone, Default)]
pub struct Embedder {
    sinusoids: Arc<OnceLock<Tensor>>,
}

impl Embedder {
    /// `table: [vocabulary, width]` → `[tokens, width]`.
    pub fn forward(&self, table: &Var, tokens: &Tokens) -> Var {
        let width = table.size(1);
        let sinusoids = self.sinusoids.get_or_init(|| sinusoids(MAX_POSITIONS, width, table.device()));
        let positions = Var::constant(sinusoids.index_select(0, &tokens.positions));
        table.index_select(0, &tokens.ids) * (width as f64).sqrt() + positions
    }
}
