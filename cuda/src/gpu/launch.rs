//! Loads kernels, and starts them.

use std::collections::HashMap;
use std::sync::Arc;

use atumpan_tensor::{Error, Result};

use super::queue::lock;
use super::{Argument, Gpu, arguments};
use crate::driver::Launch;
use crate::kernels::Kernel;
use crate::ptx::{Parameter, Program};

#[derive(Clone)]
struct Loaded {
    program: Arc<Program>,
    /// The driver's number for it, or why it has none.
    kernel: Result<usize>,
}

/// All that a device has loaded.
#[derive(Default)]
pub struct Library {
    by_name: HashMap<String, Loaded>,
    /// Those of [`Gpu::launch_program`], whose names may repeat.
    programs: Vec<Loaded>,
}

impl Gpu {
    /// Queues a kernel on a grid of blocks. It is built and loaded at its first launch. An empty grid does
    /// nothing. Every buffer starts at a multiple of 256 bytes.
    #[track_caller]
    pub fn launch(&self, kernel: &dyn Kernel, grid: [usize; 3], arguments: &[Argument]) {
        if grid.contains(&0) {
            return;
        }
        let build = || self.load(kernel.program(self.target.max(kernel.oldest_target())));
        let loaded = lock(&self.library).by_name.entry(kernel.name()).or_insert_with(build).clone();
        self.start(&loaded, grid, arguments).unwrap_or_else(|error| self.report(error));
    }

    /// The same, for a program of the caller's.
    #[track_caller]
    pub fn launch_program(&self, program: &Program, grid: [usize; 3], arguments: &[Argument]) {
        if grid.contains(&0) {
            return;
        }
        let known = lock(&self.library).programs.iter().find(|loaded| *loaded.program == *program).cloned();
        let loaded = known.unwrap_or_else(|| {
            let loaded = self.load(program.clone());
            lock(&self.library).programs.push(loaded.clone());
            loaded
        });
        self.start(&loaded, grid, arguments).unwrap_or_else(|error| self.report(error));
    }

    /// The names of the kernels that [`launch`](Self::launch) has loaded so far, sorted.
    pub fn loaded_kernels(&self) -> Vec<String> {
        let mut names = Vec::from_iter(lock(&self.library).by_name.keys().cloned());
        names.sort();
        names
    }

    fn load(&self, program: Program) -> Loaded {
        let program = Arc::new(program);
        let kernel = match self.card.refusal(&program, [1; 3]) {
            Some(refusal) => Err(Error::Device(refusal)),
            None => lock(&self.queue).driver.load(&program),
        };
        Loaded { program, kernel }
    }

    /// Queues a launch, or notes it if this thread is recording.
    #[track_caller]
    fn start(
        &self,
        Loaded { program, kernel }: &Loaded,
        grid: [usize; 3],
        arguments: &[Argument],
    ) -> Result<()> {
        arguments::check(program, arguments);
        if let Some(refusal) = self.card.refusal(program, grid) {
            return Err(Error::Device(refusal));
        }
        let bits = arguments.iter().map(|&argument| self.bits(program, argument)).collect::<Result<_>>()?;
        let launch =
            Launch { kernel: kernel.clone()?, grid: grid.map(|blocks| blocks as u32), arguments: bits };
        let checks_ids = arguments.iter().any(|argument| matches!(argument, Argument::Faults));
        let buffers = arguments.iter().zip(&program.parameters).filter_map(|(argument, &parameter)| {
            let Argument::Tensor(x) = argument else { return None };
            Some((self.allocation(x), parameter == Parameter::Output))
        });

        if self.is_recording() {
            self.with_draft(|draft| draft.note(launch, checks_ids, buffers));
        } else {
            buffers.filter(|&(_, written)| written).for_each(|(buffer, _)| buffer.note_write());
            let mut queue = lock(&self.queue);
            queue.counted.launches += 1;
            queue.start(checks_ids, |driver| driver.launch(&launch));
        }
        Ok(())
    }

    fn bits(&self, program: &Program, argument: Argument) -> Result<u64> {
        Ok(match argument {
            Argument::Tensor(x) => self.address(x)?,
            Argument::Null => 0,
            Argument::Faults => lock(&self.queue).bad_id,
            Argument::Size(size) if size > u32::MAX as usize => {
                let name = &program.name;
                return Err(Error::Device(format!(
                    "kernel {name} gets the size {size}, which 32 bits cannot hold"
                )));
            }
            Argument::Size(size) => size as u64,
            Argument::U32(number) => number.into(),
            Argument::U64(number) => number,
            Argument::F32(number) => number.to_bits().into(),
        })
    }
}
