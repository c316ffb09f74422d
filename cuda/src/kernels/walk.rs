//! Gives each thread one element of a shape, and finds that element in tensors of any strides.

use std::cmp::Reverse;

use atumpan_tensor::{DType, Tensor};

use super::Kernel;
use crate::ptx::*;
use crate::{Argument, Gpu};

/// What a thread holds. A kernel that walks has a variant for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    /// Four neighbours of f32, bf16 or f16, which move in one access.
    F32x4,
    /// One element of f32, bf16 or f16.
    F32,
    /// One element of any dtype. f64 holds each of them exactly.
    F64,
}

impl Lanes {
    /// Every choice.
    pub const ALL: [Self; 3] = [Self::F32x4, Self::F32, Self::F64];

    /// The single element that can hold a value of each of these tensors.
    pub fn one_of(tensors: &[&Tensor]) -> Self {
        let is_wide = |x: &&Tensor| matches!(x.dtype(), DType::F64 | DType::U32);
        if tensors.iter().any(is_wide) { Self::F64 } else { Self::F32 }
    }

    /// For the name of a kernel.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// The grid on which a kernel's threads hold this many elements.
    pub fn grid(self, elements: usize, kernel: &dyn Kernel) -> [usize; 3] {
        [elements.div_ceil(self.count() * kernel.threads() as usize), 1, 1]
    }

    fn count(self) -> usize {
        if self == Self::F32x4 { 4 } else { 1 }
    }

    /// How many axes a launch covers. Each after the first costs a thread one division.
    fn rank(self) -> usize {
        if self == Self::F32x4 { 2 } else { 4 }
    }
}

/// One axis of a [`Walk`].
#[derive(Clone)]
pub struct Axis {
    pub size: usize,
    /// One for each operand.
    pub strides: Vec<usize>,
}

/// The elements of one shape in several operands, on as few axes as possible.
#[derive(Clone)]
pub struct Walk {
    /// At least one. The first operand's neighbours in memory lie along the last.
    pub axes: Vec<Axis>,
    /// Where the walk starts in each operand.
    starts: Vec<usize>,
}

impl Walk {
    /// A walk over `shape` in operands that have these strides.
    pub fn new(shape: &[usize], strides: &[&[usize]]) -> Self {
        let axis = |axis| Axis { size: shape[axis], strides: strides.iter().map(|all| all[axis]).collect() };
        let mut unmerged: Vec<_> = (0..shape.len()).map(axis).filter(|axis| axis.size != 1).collect();
        unmerged.sort_by_key(|axis| Reverse(axis.strides[0]));

        let mut axes = vec![Axis { size: 1, strides: vec![0; strides.len()] }];
        for axis in unmerged {
            let outer = axes.last_mut().expect("there is always one");
            let mut pairs = outer.strides.iter().zip(&axis.strides);
            if outer.size == 1 || pairs.all(|(&outer, inner)| outer == inner * axis.size) {
                *outer = Axis { size: outer.size * axis.size, ..axis };
            } else {
                axes.push(axis);
            }
        }
        Self { axes, starts: vec![0; strides.len()] }
    }

    fn last(&self) -> &Axis {
        &self.axes[self.axes.len() - 1]
    }

    /// Whether this operand has one value all along the last axis.
    pub fn repeats(&self, operand: usize) -> bool {
        self.last().strides[operand] == 0
    }

    /// Whether this operand, which is `x`, lies in aligned runs of four along the last axis.
    pub fn is_aligned(&self, operand: usize, x: &Tensor) -> bool {
        let mut outer_strides = self.axes.iter().rev().skip(1).map(|axis| axis.strides[operand]);
        self.last().strides[operand] == 1
            && x.layout().offset().is_multiple_of(4)
            && outer_strides.all(|stride| stride % 4 == 0)
    }

    /// Calls `launch` for as much of the walk as can go four at a time, if the operands allow that, and for
    /// the rest with `single` lanes.
    pub fn in_vectors(&self, allowed: bool, single: Lanes, launch: impl Fn(&Self, Lanes)) {
        /// A shorter row is not worth a second launch for its last few elements.
        const LONG_ROW: usize = 1 << 14;
        let (last, size) = (self.axes.len() - 1, self.last().size);
        let fits = self.axes.len() <= Lanes::F32x4.rank() && (size % 4 == 0 || size >= LONG_ROW);
        let split = if allowed && fits && single == Lanes::F32 { size - size % 4 } else { 0 };
        for (range, lanes) in [(0..split, Lanes::F32x4), (split..size, single)] {
            if !range.is_empty() {
                launch(&self.slice(last, range.start, range.len()), lanes);
            }
        }
    }

    fn slice(&self, axis: usize, start: usize, size: usize) -> Self {
        let mut part = self.clone();
        part.axes[axis].size = size;
        part.starts.iter_mut().zip(&self.axes[axis].strides).for_each(|(at, stride)| *at += start * stride);
        part
    }

    /// Launches a kernel that begins with [`places`]. `arguments` are for the parameters after that.
    pub fn launch(&self, gpu: &Gpu, kernel: &dyn Kernel, lanes: Lanes, arguments: &[Argument]) {
        if self.axes.len() > lanes.rank() {
            let shortest = (0..self.axes.len()).min_by_key(|&axis| self.axes[axis].size).unwrap_or(0);
            for index in 0..self.axes[shortest].size {
                let mut part = self.slice(shortest, index, 1);
                part.axes.remove(shortest);
                part.launch(gpu, kernel, lanes, arguments);
            }
            return;
        }
        let unused = Axis { size: 1, strides: vec![0; self.starts.len()] };
        let axes: Vec<_> =
            self.axes.iter().rev().chain(std::iter::repeat(&unused)).take(lanes.rank()).collect();
        let count: usize = axes.iter().map(|axis| axis.size).product();
        let mut numbers = vec![count];
        numbers.extend(axes[..axes.len() - 1].iter().map(|axis| axis.size));
        for (operand, &start) in self.starts.iter().enumerate() {
            numbers.push(start);
            numbers.extend(axes.iter().map(|axis| axis.strides[operand]));
        }
        let all: Vec<_> = numbers.into_iter().map(Argument::Size).chain(arguments.iter().copied()).collect();
        gpu.launch(kernel, lanes.grid(count, kernel), &all);
    }
}

/// Where a thread's first element lies in one operand.
#[derive(Clone, Copy)]
pub struct Place {
    /// In elements, from the operand's first.
    pub index: Value<u32>,
    /// The stride of the last axis.
    pub step: Value<u32>,
}

/// Declares the parameters of a [`Walk`], ends the threads beyond it, and finds the others' places in the
/// operands with these names. Axis 0 is the fastest here.
pub fn places(lanes: Lanes, operands: &[&str]) -> Vec<Place> {
    let mut rest = thread_in_grid() * lanes.count() as u32;
    return_if(rest.ge(parameter::<u32>("count")));
    let mut coordinates = Vec::new();
    for axis in 0..lanes.rank() - 1 {
        let size = parameter::<u32>(&format!("size_{axis}"));
        let outer = rest / size;
        coordinates.push(rest - outer * size);
        rest = outer;
    }
    coordinates.push(rest);

    let place = |name: &&str| {
        let start = parameter::<u32>(&format!("{name}_start"));
        let strides: Vec<_> =
            (0..lanes.rank()).map(|axis| parameter::<u32>(&format!("{name}_stride_{axis}"))).collect();
        let index =
            coordinates.iter().zip(&strides).fold(start, |sum, (at, &stride)| at.mul_add(stride, sum));
        Place { index, step: strides[0] }
    };
    operands.iter().map(place).collect()
}
