//! Where tensors live.

use std::sync::{Arc, LazyLock};

use crate::backend::Backend;
use crate::cpu::{Cpu, threads};
use crate::fused::FusedKernels;
use crate::reference::Reference;
use crate::replay::Recorder;
use crate::{DType, Result};

/// A shared handle to a [`Backend`]. The operands of an op must be on one device.
#[derive(Clone)]
pub struct Device {
    backend: Arc<dyn Backend>,
    fused: bool,
}

impl Device {
    /// A new device, with its own queue and its own faults.
    pub fn new(backend: impl Backend + 'static) -> Self {
        Self { backend: Arc::new(backend), fused: true }
    }

    /// The processor, in f32 with its widest vector instructions. Every call gives the same device.
    pub fn cpu() -> Self {
        static CPU: LazyLock<Device> = LazyLock::new(|| Device::new(Cpu::default()));
        CPU.clone()
    }

    /// Plain, slow loops in f64 that the other backends are tested against. Every call gives the same device.
    pub fn reference() -> Self {
        static REFERENCE: LazyLock<Device> = LazyLock::new(|| Device::new(Reference::default()));
        REFERENCE.clone()
    }

    /// The same device, but every fused op runs on its definition.
    pub fn unfused(&self) -> Self {
        Self { fused: false, ..self.clone() }
    }

    /// The backend's fused kernels, if it has any for this dtype and they are not switched off.
    pub fn fused(&self, dtype: DType) -> Option<&dyn FusedKernels> {
        self.backend.fused().filter(|_| self.fused && dtype == DType::F32)
    }

    /// The backend's way to record work, if it has one. Definitions may read sizes on the host, so an unfused
    /// device has none.
    pub fn recorder(&self) -> Option<&dyn Recorder> {
        self.backend.recorder().filter(|_| self.fused)
    }

    /// Waits for all work so far, and returns the first fault since the last wait.
    pub fn synchronize(&self) -> Result<()> {
        self.backend.synchronize()
    }

    /// How many jobs [`side_by_side`](Self::side_by_side) can usefully run at once.
    pub fn parallelism(&self) -> usize {
        self.backend.parallelism()
    }

    /// Runs independent jobs and returns their results in order. On the CPU each job gets a share of the
    /// threads, which for small ops is faster than giving each op all of them.
    pub fn side_by_side<J: Send, R: Send>(&self, jobs: Vec<J>, run: impl Fn(J) -> R + Sync) -> Vec<R> {
        if self.parallelism() == 1 {
            return jobs.into_iter().map(run).collect();
        }
        if jobs.len() == 1 {
            return threads::with_others_awake(|| threads::share(jobs, &run));
        }
        threads::share(jobs, &run)
    }

    /// What does the work.
    pub fn backend(&self) -> &dyn Backend {
        &*self.backend
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.backend, &other.backend)
    }
}

impl std::fmt::Display for Device {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}{}", self.backend.name(), if self.fused { "" } else { ", unfused" })
    }
}

impl std::fmt::Debug for Device {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}
