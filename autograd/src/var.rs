//! A tensor that remembers how it was computed.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use atumpan_tensor::{DType, Device, Tensor};

use crate::Gradient;

/// A value, and the recorded ops that lead to it from the leaves. Clones are cheap.
///
/// ```
/// use atumpan_autograd::{Var, no_grad};
/// use atumpan_tensor::{Device, Tensor};
///
/// let weight = Var::leaf(Tensor::new(&[1.0f32, -1.0], [2, 1], &Device::cpu()));
/// let x = Var::constant(Tensor::new(&[3.0f32, 2.0], [1, 2], &Device::cpu()));
/// let y = x.matmul(&weight).relu();
/// assert_eq!(y.node().unwrap().op(), "relu");
/// assert_eq!(y.backward()[&weight].to_vec::<f32>()?, [3.0, 2.0]);
/// assert!(no_grad(|| x.matmul(&weight)).node().is_none());
/// # Ok::<(), atumpan_tensor::Error>(())
/// ```
#[derive(Clone)]
pub struct Var {
    value: Tensor,
    /// `None` for a constant.
    pub(crate) node: Option<Arc<Node>>,
}

type Backward = dyn Fn(&Tensor) -> Vec<Gradient> + Send + Sync;

/// One recorded op, or a leaf. It holds no value but those that its gradient needs.
pub struct Node {
    /// Larger than the id of every input.
    pub(crate) id: u64,
    pub(crate) op: &'static str,
    pub(crate) shape: Vec<usize>,
    pub(crate) dtype: DType,
    pub(crate) inputs: Vec<Option<Arc<Node>>>,
    /// `None` for a leaf.
    pub(crate) backward: Option<Box<Backward>>,
}

impl Node {
    /// The op's name, such as `matmul`, or `leaf`.
    pub fn op(&self) -> &'static str {
        self.op
    }

    /// The shape of its result.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// What made each of its inputs: `None` for a constant.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = Option<&Node>> {
        self.inputs.iter().map(Option::as_deref)
    }
}

impl Var {
    /// A value whose gradient is wanted.
    #[track_caller]
    pub fn leaf(value: Tensor) -> Self {
        assert!(value.dtype().is_float(), "leaf: ids have no gradient");
        Self::with_node("leaf", value, Vec::new(), None)
    }

    /// A value that no gradient flows to.
    pub fn constant(value: Tensor) -> Self {
        Self { value, node: None }
    }

    /// Records an op that computed `value` from `inputs`. Given the gradient of `value`, `backward` must
    /// return one gradient for each input, so no op can drop one.
    ///
    /// ```
    /// use atumpan_autograd::{Var, check_gradients};
    /// use atumpan_tensor::{Device, Tensor};
    ///
    /// fn cube(input: &Var) -> Var {
    ///     let x = input.value().clone();
    ///     Var::record("cube", &x * &x * &x, [input], move |upstream| [upstream * 3.0 * &x * &x])
    /// }
    ///
    /// check_gradients(&[Tensor::vector(&[0.5f32, -2.0], &Device::cpu())], |inputs| cube(&inputs[0]))?;
    /// # Ok::<(), atumpan_autograd::CheckError>(())
    /// ```
    pub fn record<const N: usize, G: Into<Gradient>>(
        op: &'static str,
        value: Tensor,
        inputs: [&Var; N],
        backward: impl Fn(&Tensor) -> [G; N] + Send + Sync + 'static,
    ) -> Self {
        Self::record_many(op, value, &inputs, move |upstream| backward(upstream).map(G::into).into())
    }

    /// [`record`](Self::record), for an op with any number of inputs.
    pub fn record_many(
        op: &'static str,
        value: Tensor,
        inputs: &[&Var],
        backward: impl Fn(&Tensor) -> Vec<Gradient> + Send + Sync + 'static,
    ) -> Self {
        if !inputs.iter().any(|input| input.needs_gradient()) {
            return Self::constant(value);
        }
        Self::with_node(
            op,
            value,
            inputs.iter().map(|input| input.node.clone()).collect(),
            Some(Box::new(backward)),
        )
    }

    fn with_node(
        op: &'static str,
        value: Tensor,
        inputs: Vec<Option<Arc<Node>>>,
        backward: Option<Box<Backward>>,
    ) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let node = Node { id, op, shape: value.shape().into(), dtype: value.dtype(), inputs, backward };
        Self { value, node: Some(Arc::new(node)) }
    }

    /// Whether an op on this would be recorded now.
    pub fn needs_gradient(&self) -> bool {
        self.node.is_some() && RECORDING.get()
    }

    /// The op that made this value, from which its whole graph can be walked. `None` for a constant.
    pub fn node(&self) -> Option<&Node> {
        self.node.as_deref()
    }

    /// The same value as a constant.
    pub fn detach(&self) -> Self {
        Self::constant(self.value.clone())
    }

    /// A constant number, with this value's dtype and device.
    pub fn scalar(&self, value: f64) -> Self {
        Self::constant(self.value.scalar(value))
    }

    /// The numbers.
    pub fn value(&self) -> &Tensor {
        &self.value
    }

    /// See [`Tensor::shape`].
    pub fn shape(&self) -> &[usize] {
        self.value.shape()
    }

    /// See [`Tensor::dims`].
    #[track_caller]
    pub fn dims<const RANK: usize>(&self) -> [usize; RANK] {
        self.value.dims()
    }

    /// See [`Tensor::size`].
    #[track_caller]
    pub fn size(&self, axis: isize) -> usize {
        self.value.size(axis)
    }

    /// See [`Tensor::dtype`].
    pub fn dtype(&self) -> DType {
        self.value.dtype()
    }

    /// See [`Tensor::device`].
    pub fn device(&self) -> &Device {
        self.value.device()
    }
}

impl std::fmt::Debug for Var {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} ({})", self.value, self.node.as_ref().map_or("constant", |node| node.op))
    }
}

impl Drop for Node {
    /// Frees a chain with a loop, where the default would recurse once for each op.
    fn drop(&mut self) {
        self.backward = None;
        let mut orphans = std::mem::take(&mut self.inputs);
        while let Some(input) = orphans.pop() {
            if let Some(mut node) = input.and_then(Arc::into_inner) {
                orphans.append(&mut node.inputs);
            }
        }
    }
}

thread_local! {
    static RECORDING: Cell<bool> = const { Cell::new(true) };
}

/// Runs `work` without recording ops on this thread, so that nothing is kept for a backward pass.
pub fn no_grad<R>(work: impl FnOnce() -> R) -> R {
    with_recording(false, work)
}

/// Runs `work` with recording on, even inside [`no_grad`]. A job on a thread pool should say which it wants,
/// since a pool's thread may run it in the middle of another job.
pub fn with_grad<R>(work: impl FnOnce() -> R) -> R {
    with_recording(true, work)
}

fn with_recording<R>(recording: bool, work: impl FnOnce() -> R) -> R {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            RECORDING.set(self.0);
        }
    }
    let _outer = Restore(RECORDING.replace(recording));
    work()
}
