//! Calls a function of the driver, and reads its status as a number.
//!
//! `cust` declares that they return an enum of the codes that CUDA 11.4 had. A newer driver has more, and
//! holding one of those in that enum would be undefined behaviour. So each is called as what it is: a
//! function to `int`.

use std::ffi::{CStr, c_char};

use cust::sys::{self, CUresult};

/// A call that did not succeed.
#[derive(Clone, Copy, Debug)]
pub struct Failure {
    pub function: &'static str,
    pub code: i32,
}

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// `call!(function(arguments))` gives a [`Result`]. It is as unsafe as the function.
macro_rules! call {
    (@inferred $argument:expr) => { _ };
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let declared: unsafe extern "C" fn($(call!(@inferred $argument)),*) -> _ = cust::sys::$function;
        let actual = super::call::Declared::returning_int(declared);
        super::call::check(stringify!($function), actual($($argument),*))
    }};
}

pub fn check(function: &'static str, code: i32) -> Result<()> {
    if code == 0 { Ok(()) } else { Err(Failure { function, code }) }
}

/// A pointer to a function of the driver, as `cust` declares it.
pub trait Declared: Sized {
    type Actual;

    fn returning_int(self) -> Self::Actual {
        // SAFETY: both are function pointers. The read is volatile so that the optimiser cannot trace the
        // call back to the declaration, and assume again that the code is one of the enum's.
        unsafe { (&raw const self).cast::<Self::Actual>().read_volatile() }
    }
}

macro_rules! declared {
    ($([$($Argument:ident)*])*) => {$(
        impl<$($Argument),*> Declared for unsafe extern "C" fn($($Argument),*) -> CUresult {
            type Actual = unsafe extern "C" fn($($Argument),*) -> i32;
        }
    )*};
}
declared!([A] [A B] [A B C] [A B C D] [A B C D E] [A B C D E F G H I J K]);

impl Failure {
    /// The driver's name for the code, such as `CUDA_ERROR_NO_DEVICE`.
    pub fn name(self) -> Option<String> {
        type Actual = unsafe extern "C" fn(i32, *mut *const c_char) -> i32;
        let declared: unsafe extern "C" fn(_, _) -> _ = sys::cuGetErrorName;
        let mut name = std::ptr::null();
        // SAFETY: as above, with the code as an argument too. The driver gives null or a static string.
        unsafe {
            (&raw const declared).cast::<Actual>().read_volatile()(self.code, &mut name);
            (!name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy().into())
        }
    }
}
