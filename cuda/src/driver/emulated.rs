//! The emulator as a driver. It does all work at once, on the calling thread.

use std::sync::Arc;

use atumpan_emulator::{Counts, Fault, Kernel, Memory, Module};
use atumpan_tensor::{Error, Result};

use super::{Driver, Launch};
use crate::ptx::Program;

pub struct Emulated {
    architecture: u32,
    memory: Memory,
    kernels: Vec<(Arc<Program>, Kernel)>,
    graphs: Vec<Arc<[Launch]>>,
    /// `None` until someone asks for them.
    counts: Option<Vec<(Arc<Program>, Counts)>>,
}

impl Emulated {
    pub fn new(architecture: u32) -> Self {
        let (memory, kernels, graphs, counts) = Default::default();
        Self { architecture, memory, kernels, graphs, counts }
    }
}

fn error(fault: Fault) -> Error {
    Error::Device(fault.to_string())
}

impl Driver for Emulated {
    fn allocate(&mut self, bytes: u64) -> Result<Option<u64>> {
        Ok(Some(self.memory.allocate(bytes as usize)))
    }

    fn free(&mut self, address: u64) -> Result<()> {
        self.memory.free(address).map_err(error)
    }

    fn upload(&mut self, bytes: &[u8], address: u64) -> Result<()> {
        self.memory.write(address, bytes).map_err(error)
    }

    fn download(&mut self, copies: &mut [(u64, &mut [u8])]) -> Result<()> {
        copies.iter_mut().try_for_each(|(address, bytes)| self.memory.read(*address, bytes)).map_err(error)
    }

    fn load(&mut self, program: &Arc<Program>) -> Result<usize> {
        let name = &program.name;
        let rejected = |reason| Error::Device(format!("the emulator rejects the PTX of {name}: {reason}"));
        let module = Module::parse(&program.text).map_err(|fault| rejected(fault.to_string()))?;
        let (target, card) = (module.target(), self.architecture);
        if target > card {
            return Err(rejected(format!("it is for sm_{target}, and the card is sm_{card}")));
        }
        let kernel = module.kernel(name).ok_or_else(|| rejected("it has no entry of that name".into()))?;
        self.kernels.push((program.clone(), kernel.clone()));
        Ok(self.kernels.len() - 1)
    }

    fn launch(&mut self, launch: &Launch) -> Result<()> {
        let (program, kernel) = &self.kernels[launch.kernel];
        let (grid, block, shared_bytes) = (launch.grid, [program.threads, 1, 1], program.shared_bytes);
        let shape = atumpan_emulator::Launch { grid, block, shared_bytes };
        let counts = kernel.run(&shape, &launch.arguments, &mut self.memory).map_err(error)?;
        if let Some(kept) = &mut self.counts {
            kept.push((program.clone(), counts));
        }
        Ok(())
    }

    fn capture(&mut self, launches: Vec<Launch>) -> Result<usize> {
        self.graphs.push(launches.into());
        Ok(self.graphs.len() - 1)
    }

    fn replay(&mut self, graph: usize) -> Result<()> {
        self.graphs[graph].clone().iter().try_for_each(|launch| self.launch(launch))
    }

    fn forget(&mut self, graph: usize) {
        self.graphs[graph] = Arc::default();
    }

    fn take_counts(&mut self) -> Vec<(Arc<Program>, Counts)> {
        self.counts.replace(Vec::new()).unwrap_or_default()
    }
}
