//! The emulator's tests, on PTX typed by hand and on PTX from Triton.

mod arithmetic;
mod counts;
mod damage;
mod faults;
mod memory;
mod parsing;
mod warps;
mod witness;

use atumpan_emulator::{Counts, Fault, Launch, Memory, Module};

/// The words of `%in`, which count up from 0, and of `%out`.
const WORDS: u32 = 1024;

/// Wraps `body` in a kernel, which afterwards stores each thread's `%r` in its word of `%out`.
///
/// `%t` is the thread, `%mine` its word of `%in`, and `%slot` its word of the shared array `tile`.
fn module(body: &str) -> String {
    format!(
        ".version 7.8
        .target sm_90
        .address_size 64
        .visible .entry test(.param .u64 in, .param .u64 out) {{
            .shared .align 16 .b32 tile[{WORDS}];
            .reg .pred %p<4>;
            .reg .b16 %h<4>;
            .reg .b32 %r, %t, %slot, %x<8>;
            .reg .b64 %in, %out, %mine, %result, %d<4>;
            ld.param.u64 %in, [in];
            ld.param.u64 %out, [out];
            mov.u32 %t, %tid.x;
            mov.u32 %r, 0;
            mov.u32 %slot, tile;
            mad.lo.u32 %slot, %t, 4, %slot;
            mad.wide.u32 %mine, %t, 4, %in;
            {body}
            mad.wide.u32 %result, %t, 4, %out;
            st.global.u32 [%result], %r;
        }}"
    )
}

/// Each thread's `%r` after `body`, and the counts.
fn launch(blocks: u32, threads: u32, body: &str) -> Result<(Vec<u32>, Counts), Fault> {
    let module = Module::parse(&module(body))?;
    let mut memory = Memory::default();
    let [input, output] = [(); 2].map(|()| memory.allocate(4 * WORDS as usize));
    memory.write(input, bytemuck::cast_slice(&Vec::from_iter(0..WORDS)))?;
    let launch = Launch { grid: [blocks, 1, 1], block: [threads, 1, 1], shared_bytes: 0 };
    let counts = module.kernels()[0].run(&launch, &[input, output], &mut memory)?;
    let mut results = vec![0; threads as usize];
    memory.read(output, bytemuck::cast_slice_mut(&mut results))?;
    Ok((results, counts))
}

/// Checks that `body` leaves `expected(thread)` in each thread's `%r`.
#[track_caller]
fn assert_gives(threads: u32, body: &str, expected: impl Fn(u32) -> u32) {
    match launch(1, threads, body) {
        Ok((results, _)) => assert_eq!(results, Vec::from_iter((0..threads).map(expected)), "{body}"),
        Err(fault) => panic!("{fault}"),
    }
}
