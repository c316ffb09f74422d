//! The tensor type: making one, and reading it back.

use std::sync::Arc;

use crate::backend::{Backend, Buffer};
use crate::dtype::with_element;
use crate::{DType, Device, Element, Layout, Result};

/// An array of numbers on a device. Clones and views are cheap, and share the same memory.
///
/// ```
/// use atumpan_tensor::{Device, Tensor};
///
/// let x = Tensor::new(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0], [2, 3], &Device::cpu());
/// let column = x.t().at(0, 1);
/// assert!(column.shares_memory_with(&x));
/// assert_eq!(column.to_vec::<f32>()?, [2.0, 5.0]);
///
/// // A reduced axis stays, with size 1, so the result broadcasts against its source.
/// assert_eq!((&x - x.mean(-1)).to_vec::<f32>()?, [-1.0, 0.0, 1.0, -1.0, 0.0, 1.0]);
/// # Ok::<(), atumpan_tensor::Error>(())
/// ```
#[derive(Clone)]
pub struct Tensor {
    storage: Arc<Storage>,
    pub(crate) layout: Layout,
}

struct Storage {
    buffer: Box<Buffer>,
    dtype: DType,
    device: Device,
}

impl Tensor {
    /// A tensor with unspecified contents, to be overwritten.
    #[track_caller]
    pub fn empty(shape: impl AsRef<[usize]>, dtype: DType, device: &Device) -> Self {
        let layout = Layout::contiguous(shape.as_ref());
        let buffer = device.backend().allocate(layout.len() * dtype.size());
        Self { storage: Arc::new(Storage { buffer, dtype, device: device.clone() }), layout }
    }

    /// A tensor of `values`, in row-major order.
    #[track_caller]
    pub fn new<T: Element>(values: &[T], shape: impl AsRef<[usize]>, device: &Device) -> Self {
        Self::from_bytes(bytemuck::cast_slice(values), shape, T::DTYPE, device)
    }

    /// A tensor with one axis.
    pub fn vector<T: Element>(values: &[T], device: &Device) -> Self {
        Self::new(values, [values.len()], device)
    }

    /// A tensor of elements in the machine's byte order. The bytes need no alignment.
    #[track_caller]
    pub fn from_bytes(bytes: &[u8], shape: impl AsRef<[usize]>, dtype: DType, device: &Device) -> Self {
        let out = Self::empty(shape, dtype, device);
        let (shape, given) = (out.shape(), bytes.len() / dtype.size());
        assert!(bytes.len() == out.len() * dtype.size(), "new: {given} values do not fit shape {shape:?}");
        out.backend().upload(bytes, &out);
        out
    }

    /// A tensor with `value` everywhere.
    #[track_caller]
    pub fn full(shape: impl AsRef<[usize]>, value: f64, dtype: DType, device: &Device) -> Self {
        let out = Self::empty(shape, dtype, device);
        out.fill(value);
        out
    }

    /// An f32 tensor of zeros.
    #[track_caller]
    pub fn zeros(shape: impl AsRef<[usize]>, device: &Device) -> Self {
        Self::full(shape, 0.0, DType::F32, device)
    }

    /// An f32 tensor of ones.
    #[track_caller]
    pub fn ones(shape: impl AsRef<[usize]>, device: &Device) -> Self {
        Self::full(shape, 1.0, DType::F32, device)
    }

    /// The ids `0, 1, …, count − 1`.
    #[track_caller]
    pub fn arange(count: usize, device: &Device) -> Self {
        let count = Layout::contiguous(&[count]).len() as u32;
        Self::vector(&Vec::from_iter(0..count), device)
    }

    /// Zeros with this tensor's shape, dtype and device.
    pub fn zeros_like(&self) -> Self {
        Self::full(self.shape(), 0.0, self.dtype(), self.device())
    }

    /// One number, with this tensor's dtype and device.
    pub fn scalar(&self, value: f64) -> Self {
        Self::full([], value, self.dtype(), self.device())
    }

    /// The size of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// The shape as an array, for `let [rows, width] = x.dims();`.
    #[track_caller]
    pub fn dims<const RANK: usize>(&self) -> [usize; RANK] {
        assert!(self.rank() == RANK, "expected {RANK} axes, but the shape is {:?}", self.shape());
        std::array::from_fn(|axis| self.shape()[axis])
    }

    /// The size of one axis. Here and in every op, −1 is the last axis.
    #[track_caller]
    pub fn size(&self, axis: isize) -> usize {
        self.shape()[self.axis("size", axis)]
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.layout.len()
    }

    /// Whether some axis has size 0.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        self.storage.dtype
    }

    /// Where it lives.
    pub fn device(&self) -> &Device {
        &self.storage.device
    }

    /// Where its elements lie in its buffer.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// What [`Backend::allocate`] returned for this tensor.
    pub fn buffer(&self) -> &Buffer {
        &*self.storage.buffer
    }

    /// Whether both are views of one buffer.
    pub fn shares_memory_with(&self, other: &Tensor) -> bool {
        Arc::ptr_eq(&self.storage, &other.storage)
    }

    /// Whether it can be changed in place with no other tensor seeing the change.
    pub fn is_exclusive(&self) -> bool {
        Arc::strong_count(&self.storage) == 1 && self.layout.is_contiguous()
    }

    /// Waits for the device, and returns the elements in row-major order, converted to `T`.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); self.len()];
        self.backend().download(&self.cast(T::DTYPE).contiguous(), bytemuck::cast_slice_mut(&mut values))?;
        Ok(values)
    }

    /// Waits for the device, and returns the only element.
    #[track_caller]
    pub fn item(&self) -> Result<f64> {
        assert!(self.len() == 1, "item: shape {:?} does not hold exactly one element", self.shape());
        Ok(self.to_vec()?[0])
    }

    /// A copy on another device.
    pub fn to_device(&self, device: &Device) -> Result<Self> {
        Ok(with_element!(self.dtype(), T => Self::new(&self.to_vec::<T>()?, self.shape(), device)))
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        self.device().backend()
    }

    pub(crate) fn with_layout(&self, layout: Layout) -> Self {
        Self { storage: self.storage.clone(), layout }
    }

    #[track_caller]
    pub(crate) fn empty_like(&self, shape: &[usize]) -> Self {
        Self::empty(shape, self.dtype(), self.device())
    }

    /// Resolves a negative axis. Panics, naming `op`, if there is no such axis.
    #[track_caller]
    pub fn axis(&self, op: &str, axis: isize) -> usize {
        let rank = self.rank() as isize;
        assert!((-rank..rank).contains(&axis), "{op}: shape {:?} has no axis {axis}", self.shape());
        axis.rem_euclid(rank) as usize
    }

    /// Panics, naming `op`, unless `other` has this dtype and is on this tensor's device.
    #[track_caller]
    pub fn check_partner(&self, op: &str, other: &Tensor, dtype: DType) {
        let (here, there, found) = (self.device(), other.device(), other.dtype());
        assert!(here == there, "{op}: the operands are on two devices, {here} and {there}");
        assert!(found == dtype, "{op}: expected {dtype}, but an operand is {found}; cast it first");
    }
}
