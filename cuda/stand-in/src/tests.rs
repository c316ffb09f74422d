//! The stand-in proves something only if it refuses what the driver may refuse.

use std::ffi::CString;

use crate::device::*;
use crate::graphs::*;
use crate::kernels::*;
use crate::memory::*;
use crate::status::Code::{self, *};
use crate::streams::*;
use crate::{DRIVER, Handle};

#[track_caller]
fn succeeds(status: i32) {
    assert_eq!(status, 0);
}

#[track_caller]
fn fails(status: i32, code: Code) {
    assert_eq!(status, code as i32);
}

#[track_caller]
fn made<T: Default>(call: impl FnOnce(&mut T) -> i32) -> T {
    let mut out = T::default();
    succeeds(call(&mut out));
    out
}

fn load(module: &mut Handle, version: &str, target: &str) -> i32 {
    let text = CString::new(format!(
        ".version {version}\n.target {target}\n.address_size 64\n\
         .visible .entry put(.param .u64 out, .param .u32 value)\n.maxntid 64, 1, 1\n{{\n\
         .reg .u64 %a;\n.reg .u32 %v;\nld.param.u64 %a, [out];\nld.param.u32 %v, [value];\n\
         st.global.u32 [%a], %v;\nret;\n}}\n"
    ));
    // SAFETY: a string, and no options.
    unsafe { cuModuleLoadDataEx(module, text.unwrap().as_ptr(), 0, std::ptr::null(), std::ptr::null_mut()) }
}

/// A fresh context, with a kernel that stores a number, and four bytes on each side.
struct Bench {
    stream: Handle,
    put: Handle,
    global: u64,
    pinned: usize,
}

impl Bench {
    fn new() -> Self {
        succeeds(cuCtxSetCurrent(made(|out| cuDevicePrimaryCtxRetain(out, 0))));
        let module = made(|out| load(out, "7.0", "sm_80"));
        Self {
            stream: made(|out| cuStreamCreate(out, 1)),
            // SAFETY: a string.
            put: made(|out| unsafe { cuModuleGetFunction(out, module, c"put".as_ptr()) }),
            global: made(|out| cuMemAlloc_v2(out, 4)),
            pinned: made(|out| cuMemAllocHost_v2(out, 4)),
        }
    }

    fn launch(&self, value: u32, [rows, threads, shared]: [u32; 3]) -> i32 {
        let arguments = [(&raw const self.global).cast(), (&raw const value).cast()];
        // SAFETY: a value for each parameter.
        unsafe {
            cuLaunchKernel(self.put, 1, rows, 1, threads, 1, 1, shared, self.stream, arguments.as_ptr(), 0)
        }
    }

    /// Sets the first pinned byte, and returns what it was.
    fn swap(&self, byte: u8) -> u8 {
        // SAFETY: it is allocated, and the stand-in touches it only during calls.
        unsafe { (self.pinned as *mut u8).replace(byte) }
    }

    fn download(&self, stream: Handle) -> u8 {
        succeeds(cuMemcpyDtoHAsync_v2(self.pinned, self.global, 4, stream));
        assert_eq!(self.swap(0), 0, "a copy ran before the wait");
        succeeds(cuStreamSynchronize(stream));
        self.swap(0)
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        cuDevicePrimaryCtxRelease_v2(0);
    }
}

const PLAIN: [u32; 3] = [1, 1, 0];

/// One test, as there is one driver in a process.
#[test]
fn the_rules_are_enforced() {
    fails(cuDeviceGetCount(&mut 0), NotInitialized);
    succeeds(cuInit(0));
    for check in [contexts_and_memory, limits, deferred_work, pinned_memory, freed_memory, captures] {
        check(Bench::new());
        assert!(DRIVER.lock().unwrap().context.is_none());
    }
}

fn contexts_and_memory(_bench: Bench) {
    fails(std::thread::spawn(|| cuMemAlloc_v2(&mut 0, 4)).join().unwrap(), InvalidContext);
    fails(cuMemAlloc_v2(&mut 0, 0), InvalidValue);
    fails(cuMemAlloc_v2(&mut 0, 8 << 30), OutOfMemory);
    fails(cuStreamSynchronize(1), InvalidHandle);
}

fn limits(bench: Bench) {
    fails(load(&mut 0, "8.8", "sm_80"), UnsupportedPtxVersion);
    fails(load(&mut 0, "7.8", "sm_90"), InvalidPtx);
    for shape in [[0, 1, 0], [65_536, 1, 0], [1, 65, 0], [1, 1, (48 << 10) + 1]] {
        fails(bench.launch(0, shape), InvalidValue);
    }
    fails(cuFuncSetAttribute(bench.put, MOST_DYNAMIC_SHARED_BYTES, (99 << 10) + 1), InvalidValue);
    succeeds(cuFuncSetAttribute(bench.put, MOST_DYNAMIC_SHARED_BYTES, 99 << 10));
    succeeds(bench.launch(0, [65_535, 64, 99 << 10]));
}

fn deferred_work(bench: Bench) {
    let other = made(|out| cuStreamCreate(out, 1));
    let race = |value| {
        succeeds(bench.launch(value, PLAIN));
        bench.download(other)
    };
    succeeds(bench.launch(1, PLAIN));
    assert_eq!(bench.download(bench.stream), 1);
    // With no event between the streams, the kernel comes first at one wait and last at the next.
    assert_eq!([race(2), race(3)], [2, 2]);
}

fn pinned_memory(bench: Bench) {
    fails(cuMemcpyHtoDAsync_v2(bench.global, bench.pinned + 1, 4, bench.stream), InvalidValue);
    succeeds(cuMemcpyHtoDAsync_v2(bench.global, bench.pinned, 4, bench.stream));
    fails(cuMemFreeHost(bench.pinned), IllegalState);
    bench.swap(1);
    fails(cuStreamSynchronize(bench.stream), IllegalAddress);
}

fn freed_memory(bench: Bench) {
    succeeds(bench.launch(1, PLAIN));
    succeeds(cuMemFree_v2(bench.global));
    fails(cuStreamSynchronize(bench.stream), IllegalAddress);
    fails(cuMemAlloc_v2(&mut 0, 4), IllegalAddress);
}

fn captures(bench: Bench) {
    let stream = bench.stream;
    let forbidden: [&dyn Fn() -> i32; 3] =
        [&|| cuMemAlloc_v2(&mut 0, 4), &|| cuStreamSynchronize(stream), &|| load(&mut 0, "7.0", "sm_80")];
    for call in forbidden {
        succeeds(cuStreamBeginCapture_v2(stream, 1));
        fails(call(), CaptureUnsupported);
        fails(bench.launch(1, PLAIN), CaptureInvalidated);
        fails(cuStreamEndCapture(stream, &mut 0), CaptureInvalidated);
    }
    succeeds(bench.launch(1, PLAIN));
    succeeds(cuStreamBeginCapture_v2(stream, 1));
    succeeds(bench.launch(2, PLAIN));
    let graph = made(|out| cuStreamEndCapture(stream, out));
    assert_eq!(bench.download(stream), 1);
    succeeds(cuGraphLaunch(made(|out| cuGraphInstantiate_v2(out, graph, 0, 0, 0)), stream));
    assert_eq!(bench.download(stream), 2);
}
