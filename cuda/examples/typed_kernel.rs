//! A kernel typed as PTX, which scales a vector, and its test. Try `setp.gt` for `setp.ge`.

use atumpan_cuda::arguments;
use atumpan_cuda::harness::{Harness, emulator, typed};

const SCALE: &str = ".version 6.0
.target sm_61
.address_size 64
.visible .entry scale(.param .u64 x, .param .u64 out, .param .u32 count, .param .f32 factor) {
    .reg .pred %outside;
    .reg .u32 %i, %block, %count;
    .reg .u64 %from, %to;
    .reg .f32 %value, %factor;
    ld.param.u64 %from, [x];
    ld.param.u64 %to, [out];
    ld.param.u32 %count, [count];
    ld.param.f32 %factor, [factor];
    mov.u32 %block, %ctaid.x;
    mov.u32 %i, %tid.x;
    mad.lo.u32 %i, %block, 128, %i;
    setp.ge.u32 %outside, %i, %count;
    @%outside ret;
    mad.wide.u32 %from, %i, 4, %from;
    mad.wide.u32 %to, %i, 4, %to;
    ld.global.f32 %value, [%from];
    mul.f32 %value, %value, %factor;
    st.global.f32 [%to], %value;
}";

/// Tests the kernel on the emulator.
pub fn main() -> Result<(), Box<dyn std::error::Error>> {
    let scale = typed(SCALE, 128)?;
    Harness::new([("count", 1000)]).check(&emulator(), |trial, [count]| {
        let (x, values) = trial.input([count]);
        let out = trial.output([count], |[i]| 0.3 * values[i]);
        trial.launch(&scale, [count.div_ceil(128), 1, 1], &arguments![&x, &out, count, 0.3f32]);
    })?;
    println!("scale is right");
    Ok(())
}
