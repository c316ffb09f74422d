//! From token ids to vectors (sections 3.4 and 3.5).

use std::sync::{Arc, OnceLock};

use atumpan_autograd::{Init, Scope, Var};
use atumpan_tensor::{Device, Tensor};

use super::blocks::Norm;
use super::{Positions, StackConfig, Tokens};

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

/// Turns tokens into the vectors that a stack starts from.
#[derive(Clone)]
pub struct Embedding {
    /// `[vocabulary, width]`.
    table: Var,
    added: Added,
}

/// See [`Positions`].
#[derive(Clone)]
enum Added {
    /// Computed at their first use.
    Sinusoids(Arc<OnceLock<Tensor>>),
    Learned(Box<Learned>),
    Nothing,
}

#[derive(Clone)]
struct Learned {
    positions: Var,
    segments: Var,
    norm: Norm,
}

impl Embedding {
    pub fn new(scope: &Scope, config: &StackConfig, table: Var) -> Self {
        let learned = |name, rows| scope.parameter(name, [rows, config.width], Init::Normal(0.02));
        let added = match config.positions {
            Positions::Sinusoidal => Added::Sinusoids(Arc::default()),
            Positions::Learned { count, segments } => Added::Learned(Box::new(Learned {
                positions: learned("embedding.positions", count),
                segments: learned("embedding.segments", segments),
                norm: Norm::new(&scope.child("embedding.norm"), config),
            })),
            Positions::Relative { .. } => Added::Nothing,
        };
        Self { table, added }
    }

    /// `[tokens, width]`.
    pub fn forward(&self, tokens: &Tokens) -> Var {
        let (x, width) = (self.table.index_select(0, &tokens.ids), self.table.size(1));
        match &self.added {
            Added::Sinusoids(waves) => {
                let waves = waves.get_or_init(|| sinusoids(MAX_POSITIONS, width, x.device()));
                x * (width as f64).sqrt() + Var::constant(waves.index_select(0, &tokens.positions))
            }
            Added::Learned(learned) => {
                let Learned { positions, segments, norm } = &**learned;
                norm.forward(&(x + segments.at(0, 0) + positions.index_select(0, &tokens.positions)))
            }
            Added::Nothing => x,
        }
    }
}
