//! A card's context, and the things that live in it.

use std::ffi::{CStr, c_void};
use std::ptr::{null_mut, without_provenance_mut};
use std::sync::Arc;

use cust::sys::{
    CUcontext, CUdevice, CUdevice_attribute, CUfunction, CUfunction_attribute, CUjit_option, CUmodule,
};

use super::call::{Failure, Result};
use crate::Card;

/// What any kernel may have without asking.
const PLAIN_SHARED_BYTES: u32 = 48 << 10;

/// Starts the driver. Returns its CUDA version, such as 12040 for 12.4, and the number of cards.
pub fn initialise() -> Result<(i32, usize)> {
    let (mut version, mut cards) = (0, 0);
    // SAFETY: each writes one `int`.
    unsafe {
        call!(cuInit(0))?;
        call!(cuDriverGetVersion(&mut version))?;
        call!(cuDeviceGetCount(&mut cards))?;
    }
    Ok((version, cards as usize))
}

/// The primary context of a card, which all users in a process share.
pub struct Context {
    device: CUdevice,
    raw: CUcontext,
}

// SAFETY: the driver's handles belong to no thread, and its functions are thread-safe.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    pub fn new(ordinal: usize) -> Result<Arc<Self>> {
        let (mut device, mut raw) = (0, null_mut());
        // SAFETY: each writes one handle.
        unsafe {
            call!(cuDeviceGet(&mut device, ordinal as i32))?;
            call!(cuDevicePrimaryCtxRetain(&mut raw, device))?;
        }
        Ok(Arc::new(Self { device, raw }))
    }

    /// Makes it the calling thread's context, which every other call relies on.
    pub fn enter(&self) -> Result<()> {
        // SAFETY: it is retained while `self` lives.
        unsafe { call!(cuCtxSetCurrent(self.raw)) }
    }

    pub fn card(&self) -> Result<Card> {
        use CUdevice_attribute::*;
        let attribute = |which| {
            let mut value = 0;
            // SAFETY: it writes one `int`.
            unsafe { call!(cuDeviceGetAttribute(&mut value, which, self.device)) }.map(|()| value as u32)
        };
        let (mut name, mut memory_bytes) = ([0u8; 256], 0);
        // SAFETY: the first is told the length of `name`, and the second writes one `size_t`.
        unsafe {
            call!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, self.device))?;
            call!(cuDeviceTotalMem_v2(&mut memory_bytes, self.device))?;
        }
        Ok(Card {
            name: text(&name),
            architecture: 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
                + attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            multiprocessors: attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            // A card that has no opt-in may give 0 for it.
            shared_bytes: attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?
                .max(attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?),
            memory_bytes: memory_bytes as u64,
        })
    }

    /// Takes ownership of a handle that `destroy` frees.
    pub(super) fn own<T: Copy>(self: &Arc<Self>, raw: T, destroy: unsafe fn(T) -> Result<()>) -> Owned<T> {
        Owned { raw, destroy, context: self.clone() }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: it was retained once, and whatever lives in it holds it.
        _ = unsafe { call!(cuDevicePrimaryCtxRelease_v2(self.device)) };
    }
}

/// A handle that is destroyed in its context, on whichever thread drops it.
pub(super) struct Owned<T: Copy> {
    pub raw: T,
    destroy: unsafe fn(T) -> Result<()>,
    pub context: Arc<Context>,
}

// SAFETY: as for `Context`.
unsafe impl<T: Copy> Send for Owned<T> {}

impl<T: Copy> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: nothing else holds the handle. This fails only in a context that a fault has already
        // ruined.
        _ = self.context.enter().and_then(|()| unsafe { (self.destroy)(self.raw) });
    }
}

/// A compiled kernel, with the shape of its blocks.
pub struct Function {
    pub(super) raw: CUfunction,
    pub(super) threads: u32,
    pub(super) shared_bytes: u32,
    _module: Owned<CUmodule>,
}

// SAFETY: as for `Context`.
unsafe impl Send for Function {}

impl Function {
    /// Compiles PTX for the card. A failure comes with the compiler's log.
    pub fn compile(
        context: &Arc<Context>,
        ptx: &CStr,
        name: &CStr,
        threads: u32,
        shared_bytes: u32,
    ) -> Result<Self, (Failure, String)> {
        use CUjit_option::*;
        let mut log = vec![0u8; 16 << 10];
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        // An option that is a number takes the place of a pointer.
        let mut values: [*mut c_void; 2] = [log.as_mut_ptr().cast(), without_provenance_mut(log.len())];
        let (mut module, mut raw) = (null_mut(), null_mut());
        // SAFETY: both strings end in a zero, there are two options, and the driver is told the length of the
        // log.
        let mut load = || unsafe {
            call!(cuModuleLoadDataEx(
                &mut module,
                ptx.as_ptr().cast(),
                2,
                options.as_mut_ptr(),
                values.as_mut_ptr()
            ))?;
            let _module = context.own(module, |module| call!(cuModuleUnload(module)));
            call!(cuModuleGetFunction(&mut raw, module, name.as_ptr()))?;
            if shared_bytes > PLAIN_SHARED_BYTES {
                let opt_in = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
                call!(cuFuncSetAttribute(raw, opt_in, shared_bytes as i32))?;
            }
            Ok(Self { raw, threads, shared_bytes, _module })
        };
        load().map_err(|failure| (failure, text(&log)))
    }
}

/// What the driver wrote, up to its zero.
fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).trim().into()
}
