//! Where each element of a tensor lies in its buffer.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

/// The most elements in one tensor, so that every backend can index with 32 bits.
pub const MAX_ELEMENTS: usize = i32::MAX as usize;

/// One number for each axis.
pub(crate) type Dims = SmallVec<[usize; 4]>;

/// Element `[i, j, …]` lies at `offset + i·strides[0] + j·strides[1] + …`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub(crate) shape: Dims,
    pub(crate) strides: Dims,
    pub(crate) offset: usize,
}

impl Layout {
    /// Row-major, with no gaps.
    #[track_caller]
    pub(crate) fn contiguous(shape: &[usize]) -> Self {
        let mut strides: Dims = smallvec![0; shape.len()];
        let mut elements = 1usize;
        for (stride, &size) in strides.iter_mut().zip(shape).rev() {
            *stride = elements;
            elements = elements.saturating_mul(size.max(1));
        }
        assert!(elements <= MAX_ELEMENTS, "shape {shape:?} has more than {MAX_ELEMENTS} elements");
        Self { shape: shape.into(), strides, offset: 0 }
    }

    /// The step, in elements, along each axis. Zero along a broadcast axis.
    pub fn strides(&self) -> &[usize] {
        &self.strides
    }

    /// The position of the first element in the buffer.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// Whether the elements lie in row-major order with no gaps.
    pub fn is_contiguous(&self) -> bool {
        let mut expected = 1;
        self.len() == 0
            || self.axes().rev().filter(|&(size, _)| size != 1).all(|(size, stride)| {
                let fits = stride == expected;
                expected *= size;
                fits
            })
    }

    pub(crate) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// `(size, stride)` of each axis.
    pub fn axes(&self) -> impl DoubleEndedIterator<Item = (usize, usize)> {
        self.shape.iter().copied().zip(self.strides.iter().copied())
    }

    /// The part of the buffer from the first element to the last.
    pub(crate) fn extent(&self) -> Range<usize> {
        if self.len() == 0 {
            return 0..0;
        }
        let last: usize = self.axes().map(|(size, stride)| (size - 1) * stride).sum();
        self.offset..self.offset + last + 1
    }

    /// The same elements on as few axes as possible, but at least one.
    pub fn merged(&self) -> Self {
        let (mut shape, mut strides): (Dims, Dims) = (smallvec![1], smallvec![1]);
        for (size, stride) in self.axes().filter(|&(size, _)| size != 1) {
            let last = shape.len() - 1;
            if shape[last] == 1 || strides[last] == size * stride {
                (shape[last], strides[last]) = (shape[last] * size, stride);
            } else {
                shape.push(size);
                strides.push(stride);
            }
        }
        Self { shape, strides, offset: self.offset }
    }

    /// How far the `index`th element in row-major order lies from the first.
    pub(crate) fn position(&self, mut index: usize) -> usize {
        let mut position = 0;
        for (size, stride) in self.axes().rev() {
            position += index % size * stride;
            index /= size;
        }
        position
    }
}

/// The shape that both can stretch to. Shapes line up at their last axes, and a size of 1 repeats.
pub(crate) fn broadcast(a: &[usize], b: &[usize]) -> Option<Dims> {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut shape = Dims::from(long);
    for (size, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *size == 1 {
            *size = other;
        } else if other != 1 && other != *size {
            return None;
        }
    }
    Some(shape)
}
