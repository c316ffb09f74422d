//! NVIDIA's driver: one stream of kernels, and a second for uploads.

mod api;
mod errors;
mod transfers;

use std::collections::HashMap;
use std::ffi::CString;
use std::sync::Arc;

use api::{Context, Failure, Function, Global, Graph, Stream};
use atumpan_tensor::{Error, Result};
use transfers::{Downloads, Uploads};

use super::{Driver, Launch};
use crate::Card;
use crate::ptx::Program;

/// CUDA 11.4, or driver 470: the API that `cust` declares.
const OLDEST_VERSION: i32 = 11_040;

struct Nvidia {
    version: i32,
    context: Arc<Context>,
    stream: Stream,
    /// Whether a kernel has been queued since the last wait.
    busy: bool,
    uploads: Uploads,
    downloads: Downloads,
    graphs: Vec<Option<Graph>>,
    /// Each with its name.
    functions: Vec<(Function, String)>,
    allocations: HashMap<u64, Global>,
}

/// The card with this number, and a driver for it.
pub fn open(ordinal: usize) -> Result<(Box<dyn Driver>, Card)> {
    let (version, cards) = api::initialise()?;
    if version < OLDEST_VERSION {
        return Err(errors::old_driver(version, OLDEST_VERSION));
    } else if cards == 0 {
        return Err(Failure { function: "cuDeviceGetCount", code: errors::NO_DEVICE }.into());
    } else if ordinal >= cards {
        return Err(errors::bad_ordinal(ordinal, cards));
    }
    let context = Context::new(ordinal)?;
    context.enter()?;
    let (card, stream) = (context.card()?, Stream::new(&context)?);
    let (uploads, downloads) = (Uploads::new(&context)?, Downloads::new(&context)?);
    let (busy, graphs, functions, allocations) = Default::default();
    let driver =
        Nvidia { version, context, stream, busy, uploads, downloads, graphs, functions, allocations };
    Ok((Box::new(driver), card))
}

impl Nvidia {
    fn queue(&self, launch: &Launch) -> Result<()> {
        let (function, name) = &self.functions[launch.kernel];
        let queued = self.stream.launch(function, launch.grid, &launch.arguments);
        queued.map_err(|failure| errors::launch_failed(name, failure))
    }
}

impl Driver for Nvidia {
    fn allocate(&mut self, bytes: u64) -> Result<Option<u64>> {
        self.context.enter()?;
        let memory = match Global::new(&self.context, bytes as usize) {
            Err(Failure { code: errors::OUT_OF_MEMORY, .. }) => return Ok(None),
            memory => memory?,
        };
        let address = memory.address();
        self.allocations.insert(address, memory);
        Ok(Some(address))
    }

    fn free(&mut self, address: u64) -> Result<()> {
        // The driver may wait for the kernels that use the memory, but does not promise to.
        self.download(&mut [])?;
        self.allocations.remove(&address);
        Ok(())
    }

    fn upload(&mut self, bytes: &[u8], address: u64) -> Result<()> {
        self.context.enter()?;
        Ok(self.uploads.send(bytes, address, &self.stream, self.busy)?)
    }

    fn download(&mut self, copies: &mut [(u64, &mut [u8])]) -> Result<()> {
        self.context.enter()?;
        self.busy = false;
        Ok(self.downloads.fetch(copies, &self.stream)?)
    }

    fn load(&mut self, program: &Arc<Program>) -> Result<usize> {
        self.context.enter()?;
        let Program { name, text, threads, shared_bytes, .. } = &**program;
        let (Ok(ptx), Ok(entry)) = (CString::new(&**text), CString::new(&**name)) else {
            return Err(Error::Device(format!("the PTX of {name} holds a zero byte")));
        };
        let function = Function::compile(&self.context, &ptx, &entry, *threads, *shared_bytes)
            .map_err(|(failure, log)| errors::rejected(program, self.version, failure, &log))?;
        self.functions.push((function, name.clone()));
        Ok(self.functions.len() - 1)
    }

    fn launch(&mut self, launch: &Launch) -> Result<()> {
        self.context.enter()?;
        self.busy = true;
        self.queue(launch)
    }

    fn capture(&mut self, launches: Vec<Launch>) -> Result<usize> {
        self.context.enter()?;
        let graph = self.stream.capture(|| launches.iter().try_for_each(|launch| self.queue(launch)))?;
        self.graphs.push(Some(graph));
        Ok(self.graphs.len() - 1)
    }

    fn replay(&mut self, graph: usize) -> Result<()> {
        self.context.enter()?;
        self.busy = true;
        Ok(self.stream.replay(self.graphs[graph].as_ref().expect("only a dropped recording is forgotten"))?)
    }

    fn forget(&mut self, graph: usize) {
        self.graphs[graph] = None;
    }
}

impl Drop for Nvidia {
    /// The fields are freed next, so no queued work may still use them.
    fn drop(&mut self) {
        _ = self.download(&mut []);
        _ = self.uploads.stream.synchronize();
    }
}
