//! Every kernel, each beside the host function that launches it.

pub(crate) mod adam;
pub(crate) mod attention;
pub(crate) mod ceiling;
pub(crate) mod dropout;
pub(crate) mod elementwise;
pub(crate) mod index;
pub(crate) mod layer_norm;
pub(crate) mod logits;
pub(crate) mod product;
pub(crate) mod reduce;
mod stored;
mod walk;

use crate::ptx::{Program, Target};

/// One variant of a kernel. Its fields are whatever is fixed in its PTX, such as a dtype or a tile.
pub trait Kernel {
    /// A PTX identifier that no other variant has.
    fn name(&self) -> String;

    /// Writes the PTX.
    fn body(&self);

    /// The threads of a block.
    fn threads(&self) -> u32 {
        256
    }

    /// The oldest cards that have its instructions.
    fn oldest_target(&self) -> Target {
        Target::Sm61
    }

    /// Its PTX for these cards.
    fn program(&self, target: Target) -> Program {
        Program::build(&self.name(), target, self.threads(), || self.body())
    }
}

/// Variants of kernels.
pub type Variants = Vec<Box<dyn Kernel>>;

/// Every variant that is ever launched.
pub fn all() -> Variants {
    let families = [
        elementwise::variants,
        reduce::variants,
        index::variants,
        product::variants,
        attention::variants,
        layer_norm::variants,
        dropout::variants,
        logits::variants,
        adam::variants,
        ceiling::variants,
        crate::ladder::variants,
    ];
    families.into_iter().flat_map(|variants| variants()).collect()
}
