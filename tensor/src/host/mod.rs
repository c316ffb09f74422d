//! Tensors in the host's memory, which the reference and CPU backends share.

mod pool;

use std::collections::HashMap;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use bytemuck::Pod;
pub(crate) use pool::Block;

use crate::backend::Buffer;
use crate::{Layout, Tensor};

struct HostBuffer {
    memory: RwLock<Block>,
    /// Rearranged copies of views of this buffer, kept until it is next written.
    rearranged: Mutex<HashMap<Layout, Arc<Block>>>,
}

/// With `poison`, the memory starts as NaN in every float dtype, which shows up an unwritten output.
pub(crate) fn allocate(bytes: usize, poison: bool) -> Box<Buffer> {
    let mut block = Block::new(bytes);
    if poison {
        block.as_mut_slice().fill(0xffu8);
    }
    Box::new(HostBuffer { memory: RwLock::new(block), rearranged: Mutex::default() })
}

fn buffer(x: &Tensor) -> &HostBuffer {
    x.buffer().downcast_ref().expect("the tensor is in host memory")
}

/// A tensor's memory from its first element to its last, as a slice of `T`.
pub(crate) struct Locked<Guard, T> {
    guard: Guard,
    bytes: Range<usize>,
    element: PhantomData<T>,
}

pub(crate) type Reading<'a, T> = Locked<RwLockReadGuard<'a, Block>, T>;
pub(crate) type Writing<'a, T> = Locked<RwLockWriteGuard<'a, Block>, T>;

pub(crate) fn read<T: Pod>(x: &Tensor) -> Reading<'_, T> {
    Locked::new(buffer(x).memory.read().unwrap_or_else(PoisonError::into_inner), x)
}

pub(crate) fn write<T: Pod>(x: &Tensor) -> Writing<'_, T> {
    let guard = buffer(x).memory.write().unwrap_or_else(PoisonError::into_inner);
    buffer(x).rearranged.lock().unwrap().clear();
    Locked::new(guard, x)
}

/// What `rearrange` makes of `x`. It is made again only after the buffer has been written.
/// The caller is reading `x`, so no write can come between.
pub(crate) fn rearranged(x: &Tensor, rearrange: impl FnOnce() -> Block) -> Arc<Block> {
    let kept = &buffer(x).rearranged;
    if let Some(block) = kept.lock().unwrap().get(x.layout()) {
        return block.clone();
    }
    let block = Arc::new(rearrange());
    kept.lock().unwrap().insert(x.layout().clone(), block.clone());
    block
}

impl<Guard, T> Locked<Guard, T> {
    fn new(guard: Guard, x: &Tensor) -> Self {
        let (extent, size) = (x.layout().extent(), x.dtype().size());
        Self { guard, bytes: extent.start * size..extent.end * size, element: PhantomData }
    }
}

impl<Guard: Deref<Target = Block>, T: Pod> Deref for Locked<Guard, T> {
    type Target = [T];
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.guard.as_slice::<u8>()[self.bytes.clone()])
    }
}

impl<Guard: DerefMut<Target = Block>, T: Pod> DerefMut for Locked<Guard, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.guard.as_mut_slice::<u8>()[self.bytes.clone()])
    }
}
