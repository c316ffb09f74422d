//! The backward pass.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Index;

use atumpan_tensor::{Device, Tensor};

use crate::Var;
use crate::var::Node;

/// An op's contribution to the gradient of one input.
pub enum Gradient {
    /// A tensor of the input's shape.
    Dense(Tensor),
    /// `a·b`. It is computed only if the input needs it, and straight into the sum so far.
    Product(Tensor, Tensor),
    /// Adds the contribution to the sum so far, which it is given. For one that touches few elements.
    Sparse(Box<dyn FnOnce(&Tensor)>),
}

impl From<Tensor> for Gradient {
    fn from(gradient: Tensor) -> Self {
        Self::Dense(gradient)
    }
}

/// The gradients of the leaves: `gradients[&leaf]`.
#[derive(Default)]
pub struct Gradients {
    sums: HashMap<u64, Tensor>,
    /// The leaves whose sums are tensors of the caller's.
    borrowed: HashSet<u64>,
}

impl Var {
    /// The gradient of this single number with respect to every leaf that it depends on.
    #[track_caller]
    pub fn backward(self) -> Gradients {
        let mut gradients = Gradients::default();
        self.backward_into(&mut gradients);
        gradients
    }

    /// The same, but added to `gradients`. Each op's saved values are freed as soon as it is passed.
    #[track_caller]
    pub fn backward_into(mut self, gradients: &mut Gradients) {
        assert!(self.value().len() == 1, "backward: shape {:?} is not a single number", self.shape());
        let Some(root) = self.node.take() else {
            panic!("backward: no op was recorded on the way to this value")
        };
        let one = self.value().scalar(1.0).reshape(self.shape());
        gradients.add(&root, one.into(), self.device());
        // Later ops have larger ids, so the largest id has already had all of its contributions.
        let mut pending = BTreeMap::from([(root.id, root)]);
        while let Some((id, node)) = pending.pop_last() {
            let Some(backward) = &node.backward else { continue };
            let contributions = backward(&gradients.sums.remove(&id).expect("a pending op has a gradient"));
            assert!(contributions.len() == node.inputs.len(), "{}: each input needs one gradient", node.op);
            for (input, contribution) in node.inputs.iter().zip(contributions) {
                let Some(input) = input else { continue };
                if let Gradient::Dense(dense) = &contribution {
                    let (op, found, wanted) = (node.op, dense.shape(), &input.shape);
                    assert!(
                        found == wanted,
                        "{op}: a gradient of shape {found:?} for an input of {wanted:?}"
                    );
                }
                gradients.add(input, contribution, self.device());
                pending.insert(input.id, input.clone());
            }
        }
    }
}

impl Gradients {
    /// The gradient of a leaf, unless the result did not depend on it.
    pub fn get(&self, leaf: &Var) -> Option<&Tensor> {
        self.sums.get(&leaf.node.as_ref()?.id)
    }

    /// Has backward passes add this leaf's gradient to `destination`, in place.
    #[track_caller]
    pub fn accumulate_in(&mut self, leaf: &Var, destination: Tensor) {
        let Some(node) = leaf.node.as_ref().filter(|node| node.backward.is_none()) else {
            panic!("accumulate_in: only a leaf keeps its gradient")
        };
        let (found, wanted) = (destination.shape(), leaf.shape());
        assert!(found == wanted, "accumulate_in: shape {found:?} does not fit a leaf of {wanted:?}");
        self.sums.insert(node.id, destination);
        self.borrowed.insert(node.id);
    }

    fn add(&mut self, node: &Node, contribution: Gradient, device: &Device) {
        // An op may hand one tensor to several inputs, and such a sum must not change in place.
        let writable = |sum: Tensor| {
            if sum.is_exclusive() || self.borrowed.contains(&node.id) { sum } else { sum.copy() }
        };
        let sum = match (self.sums.remove(&node.id).map(writable), contribution) {
            (None, Gradient::Dense(dense)) => dense,
            (None, Gradient::Product(a, b)) => a.matmul(&b),
            (so_far, contribution) => {
                let sum = so_far.unwrap_or_else(|| Tensor::full(&node.shape, 0.0, node.dtype, device));
                match contribution {
                    Gradient::Dense(dense) => sum.add_in_place(&dense),
                    Gradient::Product(a, b) => sum.add_product(&a, &b),
                    Gradient::Sparse(add_to) => add_to(&sum),
                }
                sum
            }
        };
        self.sums.insert(node.id, sum);
    }
}

impl Index<&Var> for Gradients {
    type Output = Tensor;

    #[track_caller]
    fn index(&self, leaf: &Var) -> &Tensor {
        self.get(leaf).expect("this is not a leaf that the result depends on")
    }
}
