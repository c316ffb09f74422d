//! Ops that only move elements. Their gradients move back the same way.

use std::ops::Range;

use atumpan_tensor::Tensor;

use crate::{Gradient, Var};

impl Var {
    /// The same elements in another shape.
    #[track_caller]
    pub fn reshape(&self, shape: impl AsRef<[usize]>) -> Var {
        let original = self.shape().to_vec();
        Var::record("reshape", self.value().reshape(shape), [self], move |g| [g.reshape(&original)])
    }

    /// Removes an axis of size 1.
    #[track_caller]
    pub fn squeeze(&self, axis: isize) -> Var {
        Var::record("squeeze", self.value().squeeze(axis), [self], move |g| [g.unsqueeze(axis)])
    }

    /// Adds an axis of size 1.
    #[track_caller]
    pub fn unsqueeze(&self, axis: isize) -> Var {
        Var::record("unsqueeze", self.value().unsqueeze(axis), [self], move |g| [g.squeeze(axis)])
    }

    /// Reorders the axes.
    #[track_caller]
    pub fn permute(&self, order: impl AsRef<[usize]>) -> Var {
        let (order, result) = (order.as_ref(), self.value().permute(&order));
        let mut inverse = Vec::from_iter(0..order.len());
        inverse.sort_by_key(|&axis| order[axis]);
        Var::record("permute", result, [self], move |g| [g.permute(&inverse)])
    }

    /// Swaps two axes.
    #[track_caller]
    pub fn transpose(&self, first: isize, second: isize) -> Var {
        Var::record("transpose", self.value().transpose(first, second), [self], move |g| {
            [g.transpose(first, second)]
        })
    }

    /// Swaps the last two axes.
    #[track_caller]
    pub fn t(&self) -> Var {
        self.transpose(-2, -1)
    }

    /// Repeats axes of size 1, and adds leading axes, to reach `shape`.
    #[track_caller]
    pub fn broadcast_to(&self, shape: impl AsRef<[usize]>) -> Var {
        let original = self.shape().to_vec();
        Var::record("broadcast_to", self.value().broadcast_to(shape), [self], move |g| [g.sum_to(&original)])
    }

    /// Keeps a range of one axis.
    #[track_caller]
    pub fn slice(&self, axis: isize, range: Range<usize>) -> Var {
        Var::record("slice", self.value().slice(axis, range.clone()), [self], move |g| {
            let (g, range) = (g.clone(), range.clone());
            [Gradient::Sparse(Box::new(move |sum| sum.slice(axis, range).add_in_place(&g)))]
        })
    }

    /// Picks one index of an axis, and removes that axis.
    #[track_caller]
    pub fn at(&self, axis: isize, index: usize) -> Var {
        self.slice(axis, index..index.saturating_add(1)).squeeze(axis)
    }

    /// See [`Tensor::gather`].
    #[track_caller]
    pub fn gather(&self, axis: isize, ids: &Tensor) -> Var {
        let ids = ids.clone();
        Var::record("gather", self.value().gather(axis, &ids), [self], move |g| {
            let (g, ids) = (g.clone(), ids.clone());
            [Gradient::Sparse(Box::new(move |sum| sum.scatter_add(axis, &ids, &g)))]
        })
    }

    /// The slices along `axis` that a vector of ids names. For axis 0, it is an embedding.
    #[track_caller]
    pub fn index_select(&self, axis: isize, ids: &Tensor) -> Var {
        self.gather(axis, &self.value().ids_along(axis, ids))
    }

    /// Joins values end to end along an axis.
    #[track_caller]
    pub fn concat(parts: &[Var], axis: isize) -> Var {
        let joined = Tensor::concat(&parts.iter().map(|part| part.value().clone()).collect::<Vec<_>>(), axis);
        let mut edges = vec![0];
        for part in parts {
            edges.push(edges[edges.len() - 1] + part.size(axis));
        }
        Var::record_many("concat", joined, &Vec::from_iter(parts), move |g| {
            edges.windows(2).map(|edge| g.slice(axis, edge[0]..edge[1]).into()).collect()
        })
    }

    /// Joins values of one shape along a new axis.
    #[track_caller]
    pub fn stack(parts: &[Var], axis: isize) -> Var {
        Var::concat(&parts.iter().map(|part| part.unsqueeze(axis)).collect::<Vec<_>>(), axis)
    }
}
