//! The status codes, with the numbers of `cuda.h`.

use std::ffi::{CStr, c_char};

/// A failure comes with its reason.
pub type Result<T = ()> = std::result::Result<T, (Code, String)>;

macro_rules! codes {
    ($($code:ident = $number:literal $name:literal,)*) => {
        #[derive(Clone, Copy)]
        pub enum Code { $($code = $number),* }

        const NAMES: &[(i32, &CStr)] = &[$(($number, $name)),*];
    };
}

codes! {
    InvalidValue = 1 c"CUDA_ERROR_INVALID_VALUE",
    OutOfMemory = 2 c"CUDA_ERROR_OUT_OF_MEMORY",
    NotInitialized = 3 c"CUDA_ERROR_NOT_INITIALIZED",
    NoDevice = 100 c"CUDA_ERROR_NO_DEVICE",
    InvalidDevice = 101 c"CUDA_ERROR_INVALID_DEVICE",
    InvalidContext = 201 c"CUDA_ERROR_INVALID_CONTEXT",
    InvalidPtx = 218 c"CUDA_ERROR_INVALID_PTX",
    UnsupportedPtxVersion = 222 c"CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
    InvalidHandle = 400 c"CUDA_ERROR_INVALID_HANDLE",
    IllegalState = 401 c"CUDA_ERROR_ILLEGAL_STATE",
    NotFound = 500 c"CUDA_ERROR_NOT_FOUND",
    IllegalAddress = 700 c"CUDA_ERROR_ILLEGAL_ADDRESS",
    NotSupported = 801 c"CUDA_ERROR_NOT_SUPPORTED",
    CaptureUnsupported = 900 c"CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED",
    CaptureInvalidated = 901 c"CUDA_ERROR_STREAM_CAPTURE_INVALIDATED",
    CaptureWrongThread = 908 c"CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD",
}

pub fn require(condition: bool, code: Code, otherwise: impl Into<String>) -> Result {
    if condition { Ok(()) } else { Err((code, otherwise.into())) }
}

/// What was looked up by its handle.
pub fn alive<T>(found: Option<T>) -> Result<T> {
    found.ok_or((Code::InvalidHandle, "a handle was never made, or has been destroyed".into()))
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorName(code: i32, name: &mut *const c_char) -> i32 {
    let known = NAMES.iter().find(|(number, _)| *number == code);
    *name = known.map_or(std::ptr::null(), |(_, name)| name.as_ptr());
    if known.is_some() { 0 } else { Code::InvalidValue as i32 }
}
