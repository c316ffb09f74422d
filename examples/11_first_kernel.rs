//! Lesson 11: a GPU kernel is one small program that thousands of threads run, each on its own element.
//!
//! Here a kernel is a Rust function that writes PTX, NVIDIA's assembly. It runs once, and each operation on a
//! `Value` leaves a line. Without a GPU, the emulator runs those very lines.

use atumpan_cuda::harness::{Harness, emulator};
use atumpan_cuda::ptx::*;
use atumpan_cuda::{Gpu, arguments};
use atumpan_lessons::{Result, card, heading};
use atumpan_tensor::{Device, Tensor};

/// The threads of a block. A launch starts a grid of such blocks.
const THREADS: usize = 64;

/// `out = max(0, x)`, the ReLU of the feed-forward block.
fn relu(checks_bounds: bool) -> Program {
    Program::build("relu", Target::Sm61, THREADS as u32, || {
        let (x, out, count) = (input::<f32>("x"), output::<f32>("out"), parameter::<u32>("count"));
        comment("which element is mine?");
        let i = block(0) * THREADS as u32 + thread();
        // Rust's `if` decides what is written. `return_if` is decided on the GPU, by each thread.
        if checks_bounds {
            comment("the last block may have more threads than there are elements");
            return_if(i.ge(count));
        }
        comment("load, compute, store");
        out.at(i).store(x.at(i).load().max(0.0));
    })
}

/// Holds a kernel to plain Rust, on sizes from 1 to 1,000.
fn test(kernel: &Program, device: &Device) -> Result {
    Ok(Harness::new([("count", 1000)]).check(device, |trial, [count]| {
        let (x, values) = trial.input([count]);
        let out = trial.output([count], |[i]| values[i].max(0.0));
        trial.launch(kernel, [count.div_ceil(THREADS), 1, 1], &arguments![&x, &out, count]);
    })?)
}

fn main() -> Result {
    let (device, kernel) = (card()?, relu(true));

    heading("The PTX that it writes");
    print!("{}", kernel.text);

    heading(&format!("One launch, on the {device}"));
    let x = Tensor::vector(&[-2f32, -1.0, 0.5, 3.0, -0.5], &device);
    let out = x.zeros_like();
    let gpu = Gpu::of(&device).expect("a card is a GPU");
    gpu.launch_program(&kernel, [1, 1, 1], &arguments![&x, &out, x.len()]);
    // The launch is only queued. Reading a result waits for it.
    println!("x    {x:.1}\nout  {out:.1}");
    assert_eq!(out.to_vec::<f32>()?, x.relu().to_vec::<f32>()?);
    test(&kernel, &device)?;
    println!("It is right on the harness's sizes too.");

    heading("Without its check of the bounds");
    let fault = test(&relu(false), &emulator()).unwrap_err().0;
    println!("{fault}\n\nA real GPU would most likely write over some other tensor, and say nothing.");
    assert!(fault.contains("out of bounds"));

    heading("Exercise");
    println!(
        "Turn it into lesson 3's SiLU, x / (1 + e⁻ˣ). Which instruction does `exp` become, and why that one?"
    );
    Ok(())
}
