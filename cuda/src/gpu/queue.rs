//! What all the threads and tensors of one device share: the driver, its memory, and the fault to report.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use atumpan_tensor::{Error, Result};

use super::memory::{Block, Memory, Region};
use crate::driver::Driver;

/// `[seen, id, size]`, which a kernel sets when it meets an id outside its table.
type BadId = [u32; 3];

/// What a device has done so far, and the memory that it holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// Kernels started one by one, outside graphs.
    pub launches: u64,
    /// Graphs made.
    pub captures: u64,
    /// Graphs started.
    pub replays: u64,
    /// Downloads and synchronisations.
    pub waits: u64,
    /// Held by tensors.
    pub bytes_in_use: u64,
    /// Held by the pool, with the temporaries of recordings.
    pub bytes_reserved: u64,
}

/// No tensor may be dropped while this is locked, since that locks it too.
pub type SharedQueue = Arc<Mutex<Queue>>;

pub struct Queue {
    pub driver: Box<dyn Driver>,
    memory: Memory,
    /// The first since the last wait. While there is one, kernels are skipped.
    pub fault: Option<Error>,
    /// The address of a [`BadId`].
    pub bad_id: u64,
    /// Whether a kernel has had that address since the last wait.
    ids_were_checked: bool,
    /// Those alive, or being made.
    recordings: usize,
    pub counted: Statistics,
}

/// Locks a mutex whose contents stay sound if its holder panics.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Queue {
    pub fn new(mut driver: Box<dyn Driver>, memory: Memory) -> Result<Self> {
        let full = || Error::Device("out of GPU memory: stop the other programs on the card".into());
        let bad_id = driver.allocate(size_of::<BadId>() as u64)?.ok_or_else(full)?;
        driver.upload(bytemuck::bytes_of(&BadId::default()), bad_id)?;
        let (fault, ids_were_checked, recordings, counted) = Default::default();
        Ok(Self { driver, memory, fault, bad_id, ids_were_checked, recordings, counted })
    }

    /// Keeps an error for the next wait, unless there is an earlier one.
    pub fn report(&mut self, outcome: Result<()>) {
        self.fault = self.fault.take().or(outcome.err());
    }

    /// Queues kernels, unless they would only compute on what a fault has left behind.
    pub fn start(&mut self, check_ids: bool, kernels: impl FnOnce(&mut dyn Driver) -> Result<()>) {
        if self.fault.is_none() {
            self.ids_were_checked |= check_ids;
            self.fault = kernels(&mut *self.driver).err();
        }
    }

    /// Waits once, fills `bytes` from `address`, and returns the first fault since the last wait.
    pub fn wait(&mut self, address: u64, bytes: &mut [u8]) -> Result<()> {
        self.counted.waits += 1;
        let mut bad_id = BadId::default();
        let mut copies = Vec::new();
        if std::mem::take(&mut self.ids_were_checked) {
            copies.push((self.bad_id, bytemuck::bytes_of_mut(&mut bad_id)));
        }
        if self.fault.is_none() && !bytes.is_empty() {
            copies.push((address, bytes));
        }
        let downloaded = self.driver.download(&mut copies);
        let [seen, id, size] = bad_id;
        if seen != 0 {
            self.report(Err(Error::IdOutOfRange { id, size: size as usize }));
            let cleared = self.driver.upload(bytemuck::bytes_of(&BadId::default()), self.bad_id);
            self.report(cleared);
        }
        self.fault.take().map_or(downloaded, Err)
    }

    pub fn allocate(&mut self, bytes: usize, region: Region) -> Result<Block> {
        self.memory.allocate(&mut *self.driver, bytes as u64, region)
    }

    pub fn free(&mut self, block: Block) {
        let freed = self.memory.free(&mut *self.driver, block);
        self.report(freed);
    }

    pub fn add_recording(&mut self) {
        self.recordings += 1;
    }

    /// The arena goes with the last recording.
    pub fn remove_recording(&mut self) {
        self.recordings -= 1;
        if self.recordings == 0 {
            let trimmed = self.memory.trim(&mut *self.driver, Region::Arena);
            self.report(trimmed);
        }
    }

    pub fn statistics(&self) -> Statistics {
        Statistics { bytes_in_use: self.memory.in_use, bytes_reserved: self.memory.reserved, ..self.counted }
    }
}
