//! Memory, faults and graphs, on the emulator and, with the `cuda` feature, through the driver as well.

mod faults;
mod graphs;
mod memory;
#[cfg(feature = "cuda")]
mod stand_in;

use atumpan_cuda::kernels::Kernel;
use atumpan_cuda::ptx::*;
use atumpan_cuda::{Argument, Card, Gpu, Options, Statistics, arguments};
use atumpan_tensor::{DType, Device, Tensor};

const MIB: usize = 1 << 20;

/// A new device of each driver.
fn devices_with(options: Options) -> Vec<Device> {
    let gpus = [
        Gpu::emulated_with(Card::typical(86).unwrap(), &options),
        #[cfg(feature = "cuda")]
        Gpu::open(0, &options),
    ];
    gpus.map(|gpu| Device::new(gpu.unwrap())).into()
}

fn pooled_devices() -> Vec<Device> {
    devices_with(Options::default())
}

fn devices() -> Vec<Device> {
    [pooled_devices(), devices_with(Options { pooled: false, ..Options::default() })].concat()
}

fn gpu(device: &Device) -> &Gpu {
    Gpu::of(device).unwrap()
}

fn statistics(device: &Device) -> Statistics {
    gpu(device).statistics()
}

/// `out = x + term`, for the first `count` elements.
struct Add;

impl Kernel for Add {
    fn name(&self) -> String {
        "add_term".into()
    }

    fn threads(&self) -> u32 {
        32
    }

    fn body(&self) {
        let (x, out) = (input::<f32>("x"), output::<f32>("out"));
        let (count, term) = (parameter::<u32>("count"), parameter::<f32>("term"));
        let i = block(0) * 32 + thread();
        when(i.lt(count), || out.at(i).store(x.at(i).load() + term));
    }
}

fn add_into(x: &Tensor, term: f32, out: &Tensor) {
    gpu(x.device()).launch(&Add, [x.len().div_ceil(32), 1, 1], &arguments![x, out, x.len(), term]);
}

fn add(x: &Tensor, term: f32) -> Tensor {
    let out = Tensor::empty(x.shape(), DType::F32, x.device());
    add_into(x, term, &out);
    out
}

/// Reports an id as outside a table of 5 entries.
fn report_bad_id(device: &Device, id: u32) {
    let program = Program::build("bad_id", Target::Sm61, 1, || {
        let (record, id) = (output::<u32>("faults"), parameter::<u32>("id"));
        record.store_vector([constant(1), id]);
        record.at(2).store(5);
    });
    gpu(device).launch_program(&program, [1; 3], &[Argument::Faults, id.into()]);
}

fn number(value: f32, device: &Device) -> Tensor {
    Tensor::vector(&[value], device)
}

fn value(x: &Tensor) -> f32 {
    x.to_vec().unwrap()[0]
}

fn unwritten(bytes: usize, device: &Device) -> Tensor {
    Tensor::empty([bytes / 4], DType::F32, device)
}

#[track_caller]
fn assert_says<T>(outcome: atumpan_tensor::Result<T>, parts: &[&str]) {
    let message = outcome.err().expect("there is an error").to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks one of {parts:?}");
}
