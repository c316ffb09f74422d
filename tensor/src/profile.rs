//! A backend that times another, op by op.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::backend::{Backend, BinaryOp, Buffer, ReduceOp, UnaryOp};
use crate::fused::{Activation, AttentionPattern, DropoutMask, FusedKernels, Heads, Norm};
use crate::{DType, Device, Error, Precision, Result, Tensor};

/// The calls of each op, and their time on all threads together.
pub type Times = BTreeMap<&'static str, (u64, Duration)>;

/// What a [profiled](Device::profiled) device has done.
#[derive(Clone, Default)]
pub struct Profile(Arc<Mutex<Times>>);

impl Profile {
    /// The times since the last call.
    pub fn take(&self) -> Times {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

impl Device {
    /// A device that does the same and times it. It waits for each op and records none, so a GPU runs slower.
    pub fn profiled(&self) -> (Device, Profile) {
        let profile = Profile::default();
        (
            Device::new(Timed { inner: self.clone(), profile: profile.clone(), fault: Mutex::default() }),
            profile,
        )
    }
}

struct Timed {
    inner: Device,
    profile: Profile,
    /// What one of our own waits has found. The caller's next wait returns it.
    fault: Mutex<Option<Error>>,
}

thread_local! {
    /// A kernel may call other ops. Their time is part of its own.
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

impl Timed {
    fn time<R>(&self, op: &'static str, work: impl FnOnce() -> R) -> R {
        if IS_INSIDE.replace(true) {
            return work();
        }
        let (start, result) = (Instant::now(), work());
        if let Err(fault) = self.inner.synchronize() {
            self.fault.lock().unwrap().get_or_insert(fault);
        }
        IS_INSIDE.set(false);
        let (elapsed, mut times) = (start.elapsed(), self.profile.0.lock().unwrap());
        let (calls, time) = times.entry(op).or_default();
        (*calls, *time) = (*calls + 1, *time + elapsed);
        result
    }

    fn backend(&self) -> &dyn Backend {
        self.inner.backend()
    }

    fn kernels(&self) -> &dyn FusedKernels {
        self.inner.fused(DType::F32).expect("it is offered only if the inner device has it")
    }
}

/// Passes each call on to `self.$inner()`, and times it under its own name.
macro_rules! timed {
    ($inner:ident: $($op:ident($($name:ident: $Type:ty),*) $(-> $Result:ty)?;)*) => {$(
        fn $op(&self, $($name: $Type),*) $(-> $Result)? {
            self.time(stringify!($op), || self.$inner().$op($($name),*))
        }
    )*};
}

impl Backend for Timed {
    timed! { backend:
        upload(bytes: &[u8], out: &Tensor);
        fill(value: f64, out: &Tensor);
        copy(x: &Tensor, out: &Tensor);
        unary(op: UnaryOp, x: &Tensor, out: &Tensor);
        binary(op: BinaryOp, a: &Tensor, b: &Tensor, out: &Tensor);
        update(op: BinaryOp, x: &Tensor, out: &Tensor);
        select(condition: &Tensor, a: &Tensor, b: &Tensor, out: &Tensor);
        reduce(op: ReduceOp, x: &Tensor, axis: usize, out: &Tensor);
        top_k(x: &Tensor, out: &Tensor);
        gather(x: &Tensor, axis: usize, ids: &Tensor, out: &Tensor);
        scatter(x: &Tensor, axis: usize, ids: &Tensor, accumulate: bool, out: &Tensor);
        matmul(a: &Tensor, b: &Tensor, accumulate: bool, out: &Tensor);
    }

    fn name(&self) -> String {
        self.backend().name()
    }

    fn allocate(&self, bytes: usize) -> Box<Buffer> {
        self.backend().allocate(bytes)
    }

    fn download(&self, x: &Tensor, bytes: &mut [u8]) -> Result<()> {
        self.backend().download(x, bytes).and(self.synchronize())
    }

    fn synchronize(&self) -> Result<()> {
        self.fault.lock().unwrap().take().map_or_else(|| self.backend().synchronize(), Err)
    }

    fn fused(&self) -> Option<&dyn FusedKernels> {
        self.inner.fused(DType::F32).map(|_| self as _)
    }

    fn precision(&self) -> Precision {
        self.backend().precision()
    }

    fn parallelism(&self) -> usize {
        self.backend().parallelism()
    }
}

impl FusedKernels for Timed {
    timed! { kernels:
        linear(x: &Tensor, weight: &Tensor, bias: Option<&Tensor>, activation: Activation, reused: bool) -> Tensor;
        layer_norm(x: &Tensor, gain: &Tensor, bias: Option<&Tensor>, norm: Norm) -> Tensor;
        layer_norm_backward(upstream: &Tensor, x: &Tensor, gain: &Tensor, norm: Norm) -> [Tensor; 3];
        dropout(x: &Tensor, residual: Option<&Tensor>, mask: &DropoutMask) -> Tensor;
        attention(qkv: [&Tensor; 3], heads: Heads, pattern: &AttentionPattern) -> Tensor;
        attention_backward(upstream: &Tensor, qkv: [&Tensor; 3], heads: Heads, pattern: &AttentionPattern) -> Vec<Tensor>;
        cross_entropy(logits: &Tensor, labels: &Tensor, weights: &Tensor, smoothing: f32) -> Tensor;
        likeliest(states: &Tensor, table: &Tensor, k: usize) -> (Tensor, Tensor);
        adam(settings: &Tensor, gradient: &Tensor, state: [&Tensor; 3]);
    }

    fn block_logits(&self) -> usize {
        self.kernels().block_logits()
    }
}
