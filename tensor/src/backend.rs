//! What a device must provide: memory, and a few primitives.

use std::any::Any;

use crate::formulas::{Doubles, GELU, Lanes, TANH_GELU, gelu};
use crate::fused::FusedKernels;
use crate::replay::Recorder;
use crate::{Tensor, formulas};

/// A fault that a device met while it worked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An id pointed past the end of the axis that it indexes.
    #[error("id {id} is outside a table of {size} entries")]
    IdOutOfRange {
        /// The first such id.
        id: u32,
        /// The length of the axis.
        size: usize,
    },
    /// The device itself cannot go on. The text says why, and what to do.
    #[error("{0}")]
    Device(String),
}

/// The result of waiting for a device.
pub type Result<T> = std::result::Result<T, Error>;

/// A backend's own handle to a piece of its memory. Dropping it frees the memory.
pub type Buffer = dyn Any + Send + Sync;

/// How matrix products multiply. Their sums are always f32.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// Full single precision.
    F32,
    /// Operands rounded to bf16.
    Bf16,
}

/// A queue of work on one device.
///
/// A call may return before its work is done, but work happens in the order of the calls. Only
/// [`download`](Self::download) and [`synchronize`](Self::synchronize) wait, so only they return faults.
///
/// [`Tensor`] has checked the operands: they are on this device, are already broadcast to fit, and share no
/// buffer with `out`. They may have any strides. So may `out`, which never holds an element twice.
pub trait Backend: Any + Send + Sync {
    /// A description for logs.
    fn name(&self) -> String;
    /// Memory with unspecified contents.
    fn allocate(&self, bytes: usize) -> Box<Buffer>;
    /// Copies from the host to a contiguous tensor.
    fn upload(&self, bytes: &[u8], out: &Tensor);
    /// Waits, then copies a contiguous tensor to the host.
    fn download(&self, x: &Tensor, bytes: &mut [u8]) -> Result<()>;
    /// Waits, and returns the first fault since the last wait.
    fn synchronize(&self) -> Result<()>;

    /// `out = value`.
    fn fill(&self, value: f64, out: &Tensor);
    /// `out = x`, converted to the dtype of `out`.
    fn copy(&self, x: &Tensor, out: &Tensor);
    /// `out = op(x)`.
    fn unary(&self, op: UnaryOp, x: &Tensor, out: &Tensor);
    /// `out = op(a, b)`.
    fn binary(&self, op: BinaryOp, a: &Tensor, b: &Tensor, out: &Tensor);
    /// `out = op(out, x)`.
    fn update(&self, op: BinaryOp, x: &Tensor, out: &Tensor);
    /// `out = if condition != 0 { a } else { b }`.
    fn select(&self, condition: &Tensor, a: &Tensor, b: &Tensor, out: &Tensor);
    /// Folds `axis`, which has size 1 in `out`.
    fn reduce(&self, op: ReduceOp, x: &Tensor, axis: usize, out: &Tensor);
    /// Writes where the largest values of the last axis are, largest first. NaN is largest, and of equal
    /// values the earlier comes first.
    fn top_k(&self, x: &Tensor, out: &Tensor);
    /// `out[i, j] = x[ids[i, j], j]` for axis 0, and alike for the others.
    fn gather(&self, x: &Tensor, axis: usize, ids: &Tensor, out: &Tensor);
    /// `out[ids[i, j], j] = x[i, j]`, or `+=`, for axis 0, and alike for the others, as if in the order of `i`.
    fn scatter(&self, x: &Tensor, axis: usize, ids: &Tensor, accumulate: bool, out: &Tensor);
    /// `out = a·b`, or `out += a·b`, over the last two axes.
    fn matmul(&self, a: &Tensor, b: &Tensor, accumulate: bool, out: &Tensor);

    /// Fast kernels for the fused ops. Without them, those ops run on their definitions.
    fn fused(&self) -> Option<&dyn FusedKernels> {
        None
    }

    /// How its products multiply f32 tensors.
    fn precision(&self) -> Precision {
        Precision::F32
    }

    /// A way to record work and replay it, on a device where that saves time.
    fn recorder(&self) -> Option<&dyn Recorder> {
        None
    }

    /// Queues some `rounds` of its products' own instructions with no memory traffic, and returns how many multiplications and
    /// additions they are. Timing this gives the ceiling that products are measured against.
    fn multiply_in_registers(&self, _rounds: usize) -> Option<f64> {
        None
    }

    /// How many host threads can usefully send it work at once.
    fn parallelism(&self) -> usize {
        1
    }
}

/// A function of one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "`apply` defines each")]
pub enum UnaryOp {
    Neg,
    Abs,
    Exp,
    Log,
    Sqrt,
    Sin,
    Cos,
    Tanh,
    Sigmoid,
    Relu,
    Gelu,
    GeluSlope,
    TanhGelu,
    TanhGeluSlope,
}

impl UnaryOp {
    /// What the op means.
    pub fn apply(self, x: f64) -> f64 {
        match self {
            Self::Neg => -x,
            Self::Abs => x.abs(),
            Self::Exp => x.exp(),
            Self::Log => x.ln(),
            Self::Sqrt => x.sqrt(),
            Self::Sin => x.sin(),
            Self::Cos => x.cos(),
            Self::Tanh => x.tanh(),
            Self::Sigmoid => Doubles.sigmoid(x),
            Self::Relu => BinaryOp::Maximum.apply(x, 0.0),
            Self::Gelu => gelu(Doubles, GELU, x)[0],
            Self::GeluSlope => gelu(Doubles, GELU, x)[1],
            Self::TanhGelu => gelu(Doubles, TANH_GELU, x)[0],
            Self::TanhGeluSlope => gelu(Doubles, TANH_GELU, x)[1],
        }
    }
}

/// A function of two numbers. Comparisons give 1 or 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "`apply` defines each")]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Pow,
    Maximum,
    Minimum,
    Equal,
    Less,
    Hash,
}

impl BinaryOp {
    /// What the op means. Unlike [`f64::max`], `Maximum` and `Minimum` never hide a NaN.
    pub fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
            Self::Div => a / b,
            Self::Pow => a.powf(b),
            Self::Maximum if a > b || a.is_nan() => a,
            Self::Minimum if a < b || a.is_nan() => a,
            Self::Maximum | Self::Minimum => b,
            Self::Equal => f64::from(a == b),
            Self::Less => f64::from(a < b),
            Self::Hash => formulas::hash(a as u32, b as u32).into(),
        }
    }
}

/// A way to fold many numbers into one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "`fold` defines each")]
pub enum ReduceOp {
    Sum,
    SumOfSquares,
    Max,
    Min,
}

impl ReduceOp {
    /// The result for no numbers.
    pub fn identity(self) -> f64 {
        match self {
            Self::Sum | Self::SumOfSquares => 0.0,
            Self::Max => f64::NEG_INFINITY,
            Self::Min => f64::INFINITY,
        }
    }

    /// The op that joins partial results of this one.
    pub fn joining(self) -> Self {
        if self == Self::SumOfSquares { Self::Sum } else { self }
    }

    /// Takes one more number into the result.
    pub fn fold(self, so_far: f64, x: f64) -> f64 {
        match self {
            Self::Sum => so_far + x,
            Self::SumOfSquares => so_far + x * x,
            Self::Max => BinaryOp::Maximum.apply(so_far, x),
            Self::Min => BinaryOp::Minimum.apply(so_far, x),
        }
    }
}
