//! Ops that change only the layout, and so copy nothing.

use std::ops::Range;

use crate::layout::{Dims, broadcast};
use crate::{Layout, Tensor};

impl Tensor {
    /// The same elements in another shape. Copies only if they are not contiguous.
    #[track_caller]
    pub fn reshape(&self, shape: impl AsRef<[usize]>) -> Tensor {
        let layout = Layout::contiguous(shape.as_ref());
        assert!(layout.len() == self.len(), "reshape: {:?} cannot become {:?}", self.shape(), shape.as_ref());
        let source = self.contiguous();
        source.with_layout(Layout { offset: source.layout.offset, ..layout })
    }

    /// Reorders the axes: axis `i` of the result is axis `order[i]` of this tensor.
    #[track_caller]
    pub fn permute(&self, order: impl AsRef<[usize]>) -> Tensor {
        let order = order.as_ref();
        let complete = order.len() == self.rank() && (0..self.rank()).all(|axis| order.contains(&axis));
        assert!(complete, "permute: {order:?} is not an order of the axes of {:?}", self.shape());
        let reorder = |dims: &Dims| order.iter().map(|&axis| dims[axis]).collect();
        let Layout { shape, strides, offset } = &self.layout;
        self.with_layout(Layout { shape: reorder(shape), strides: reorder(strides), offset: *offset })
    }

    /// Swaps two axes.
    #[track_caller]
    pub fn transpose(&self, first: isize, second: isize) -> Tensor {
        let mut order: Dims = (0..self.rank()).collect();
        order.swap(self.axis("transpose", first), self.axis("transpose", second));
        self.permute(order)
    }

    /// Swaps the last two axes.
    #[track_caller]
    pub fn t(&self) -> Tensor {
        self.transpose(-2, -1)
    }

    /// Keeps a range of one axis.
    #[track_caller]
    pub fn slice(&self, axis: isize, range: Range<usize>) -> Tensor {
        let axis = self.axis("slice", axis);
        let inside = range.start <= range.end && range.end <= self.shape()[axis];
        assert!(inside, "slice: {range:?} is outside axis {axis} of {:?}", self.shape());
        let mut layout = self.layout.clone();
        layout.offset += range.start * layout.strides[axis];
        layout.shape[axis] = range.len();
        self.with_layout(layout)
    }

    /// Picks one index of an axis, and removes that axis.
    #[track_caller]
    pub fn at(&self, axis: isize, index: usize) -> Tensor {
        self.slice(axis, index..index.saturating_add(1)).squeeze(axis)
    }

    /// Removes an axis of size 1.
    #[track_caller]
    pub fn squeeze(&self, axis: isize) -> Tensor {
        let axis = self.axis("squeeze", axis);
        assert!(self.shape()[axis] == 1, "squeeze: axis {axis} of {:?} is not of size 1", self.shape());
        let mut layout = self.layout.clone();
        layout.shape.remove(axis);
        layout.strides.remove(axis);
        self.with_layout(layout)
    }

    /// Adds an axis of size 1, which becomes `axis` of the result.
    #[track_caller]
    pub fn unsqueeze(&self, axis: isize) -> Tensor {
        let rank = self.rank() as isize + 1;
        assert!((-rank..rank).contains(&axis), "unsqueeze: shape {:?} cannot gain axis {axis}", self.shape());
        let mut layout = self.layout.clone();
        layout.shape.insert(axis.rem_euclid(rank) as usize, 1);
        layout.strides.insert(axis.rem_euclid(rank) as usize, 0);
        self.with_layout(layout)
    }

    /// Repeats axes of size 1, and adds leading axes, to reach `shape`.
    #[track_caller]
    pub fn broadcast_to(&self, shape: impl AsRef<[usize]>) -> Tensor {
        self.stretched("broadcast_to", shape.as_ref())
    }

    #[track_caller]
    pub(crate) fn stretched(&self, op: &str, shape: &[usize]) -> Tensor {
        if self.shape() == shape {
            return self.clone();
        }
        let reaches = broadcast(self.shape(), shape).is_some_and(|both| *both == *shape);
        assert!(reaches, "{op}: shape {:?} does not broadcast to {shape:?}", self.shape());
        let mut layout = Layout { offset: self.layout.offset, ..Layout::contiguous(shape) };
        let mut own_axes = self.layout.axes().rev();
        for stride in layout.strides.iter_mut().rev() {
            *stride = own_axes.next().filter(|&(size, _)| size != 1).map_or(0, |(_, stride)| stride);
        }
        self.with_layout(layout)
    }

    /// This tensor if its elements are in row-major order with no gaps, or else a copy that is.
    pub fn contiguous(&self) -> Tensor {
        if self.layout.is_contiguous() { self.clone() } else { self.copy() }
    }
}
