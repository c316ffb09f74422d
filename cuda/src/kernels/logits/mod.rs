//! Kernels over long rows of logits. A block has one row.

mod cross_entropy;
pub mod row;
mod top_k;

pub use cross_entropy::cross_entropy;
pub use top_k::{log_softmax_top_k, top_k};

use super::Variants;

pub fn variants() -> Variants {
    let mut all = Variants::new();
    for threads in row::THREADS {
        all.push(Box::new(cross_entropy::CrossEntropy { threads }));
        all.extend([false, true].map(|log_softmax| Box::new(top_k::TopK { threads, log_softmax }) as _));
    }
    all
}
