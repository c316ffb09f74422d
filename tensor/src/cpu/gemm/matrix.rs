//! Borrowed matrices. Their constructors check the bounds that the tile kernel relies on.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;

use super::blocks;
use crate::Tensor;

/// A strided matrix to read.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    /// From the first element on, and possibly past the last.
    pub(super) data: &'a [f32],
    pub rows: usize,
    pub columns: usize,
    pub(super) row_stride: usize,
    pub(super) column_stride: usize,
}

impl<'a> Matrix<'a> {
    /// Contiguous rows that start `stride` apart.
    pub fn new(data: &'a [f32], rows: usize, columns: usize, stride: usize) -> Self {
        Self { data, rows, columns, row_stride: stride, column_stride: 1 }
    }

    /// The `index`th matrix in the last two axes of `x`, whose memory is `data`.
    pub fn of(x: &Tensor, data: &'a [f32], index: usize) -> Self {
        // The stride of an axis of size 1 is never used, and 1 is the one that packing likes.
        let mut axes =
            x.layout().axes().map(|(size, stride)| (size, if size <= 1 { 1 } else { stride })).rev();
        let ((columns, column_stride), (rows, row_stride)) = (axes.next().unwrap(), axes.next().unwrap());
        let data = if x.is_empty() { data } else { &data[x.layout().position(index * rows * columns)..] };
        Self { data, rows, columns, row_stride, column_stride }
    }

    pub fn t(self) -> Self {
        let Self { data, rows, columns, row_stride, column_stride } = self;
        Self { data, rows: columns, columns: rows, row_stride: column_stride, column_stride: row_stride }
    }

    #[inline(always)]
    pub fn part(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        let start = rows.start * self.row_stride + columns.start * self.column_stride;
        Self { data: self.data.get(start..).unwrap_or(&[]), rows: rows.len(), columns: columns.len(), ..self }
    }

    /// Whether every element lies inside `data`.
    #[inline(always)]
    pub(super) fn is_in_bounds(&self) -> bool {
        let is_empty = self.rows == 0 || self.columns == 0;
        is_empty
            || (self.rows - 1) * self.row_stride + (self.columns - 1) * self.column_stride < self.data.len()
    }
}

/// A matrix to write, with contiguous rows. Unlike a slice, it can be split between columns.
pub struct MatrixMut<'a> {
    first: *mut f32,
    rows: usize,
    columns: usize,
    stride: usize,
    borrow: PhantomData<&'a mut [f32]>,
}

// SAFETY: it has sole access to its elements, as a `&mut [f32]` has.
unsafe impl Send for MatrixMut<'_> {}

impl<'a> MatrixMut<'a> {
    /// Rows that start `stride` apart.
    pub fn new(data: &'a mut [f32], rows: usize, columns: usize, stride: usize) -> Self {
        assert!(columns <= stride && (rows == 0 || (rows - 1) * stride + columns <= data.len()));
        Self { first: data.as_mut_ptr(), rows, columns, stride, borrow: PhantomData }
    }

    #[inline(always)]
    pub fn columns(&self) -> usize {
        self.columns
    }

    #[inline(always)]
    pub fn row(&mut self, row: usize) -> &mut [f32] {
        assert!(row < self.rows);
        // SAFETY: the row is inside the slice that `new` checked, and `&mut self` makes the access exclusive.
        unsafe { std::slice::from_raw_parts_mut(self.first.wrapping_add(row * self.stride), self.columns) }
    }

    #[inline(always)]
    pub fn part(&mut self, rows: Range<usize>, columns: Range<usize>) -> MatrixMut<'_> {
        self.alias(rows, columns)
    }

    /// Disjoint bands of at most `step` rows.
    pub fn row_parts(self, step: usize) -> impl Iterator<Item = (Range<usize>, Self)> {
        blocks(self.rows, step).map(move |rows| (rows.clone(), self.alias(rows, 0..self.columns)))
    }

    /// Disjoint bands of at most `step` columns.
    pub fn column_parts(self, step: usize) -> impl Iterator<Item = (Range<usize>, Self)> {
        blocks(self.columns, step).map(move |columns| (columns.clone(), self.alias(0..self.rows, columns)))
    }

    /// The callers above see to it that no element can be reached through two matrices at once.
    #[inline(always)]
    fn alias(&self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(rows.start <= rows.end && rows.end <= self.rows);
        assert!(columns.start <= columns.end && columns.end <= self.columns);
        let first = self.first.wrapping_add(rows.start * self.stride + columns.start);
        Self { first, rows: rows.len(), columns: columns.len(), ..*self }
    }
}
