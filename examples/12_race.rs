//! Lesson 12: a race passes the test that you thought of. A property test tries the sizes that you did not.
//!
//! The threads of a block share a small, fast memory, but do not run in step. `barrier()` makes each wait for all.
//! This kernel adds up a vector a tile at a time, and needs two barriers. The second is easy to forget.

use atumpan_cuda::harness::{Harness, emulator};
use atumpan_cuda::ptx::*;
use atumpan_cuda::{Gpu, arguments};
use atumpan_lessons::{Result, card, heading};
use atumpan_tensor::{Device, Tensor};

const TILE: u32 = 64;

fn sum(has_second_barrier: bool) -> Program {
    Program::build("sum", Target::Sm61, TILE, || {
        let (x, out, count) = (input::<f32>("x"), output::<f32>("out"), parameter::<u32>("count"));
        let (tile, total) = (shared::<f32>(TILE), variable(0f32));
        for_range(0, count, TILE, |start| {
            // Each thread fetches one number, and then thread 0 adds up the tile.
            let i = start + thread();
            tile.at(thread()).store(x.at(i).load_if(i.lt(count), 0.0));
            barrier(); // No one may read the tile before it is full.
            when(thread().eq(0), || for_range(0, TILE, 1, |j| total.set(total.get() + tile.at(j).load())));
            if has_second_barrier {
                barrier(); // No one may refill it before it has been read.
            }
        });
        out.store_if(thread().eq(0), total.get());
    })
}

/// The property: for any count, the kernel gives what a plain sum does.
fn test(kernel: &Program, device: &Device) -> Result {
    Ok(Harness::new([("count", 1000)]).check(device, |trial, [count]| {
        let (x, values) = trial.input([count]);
        let out = trial.output([1], |_| values.iter().sum());
        trial.launch(kernel, [1, 1, 1], &arguments![&x, &out, count]);
    })?)
}

fn main() -> Result {
    let (device, emulator, racy) = (card()?, emulator(), sum(false));

    heading("The test that comes to mind, with one barrier");
    let (ones, out) = (Tensor::ones([50], &emulator), Tensor::zeros([1], &emulator));
    Gpu::of(&emulator).expect("it is a GPU").launch_program(
        &racy,
        [1, 1, 1],
        &arguments![&ones, &out, 50usize],
    );
    println!("Fifty ones add up to {}. All seems well.", out.item()?);
    assert_eq!(out.item()?, 50.0);

    heading("The property test, which then shrinks its failure to the smallest size");
    let fault = test(&racy, &emulator).unwrap_err().0;
    println!("{fault}");
    assert!(fault.starts_with("with count = 65") && fault.contains("race"));

    heading("Why 65: it takes a second tile");
    println!("thread 0    store ─ barrier ─ read tile[0] ─ read tile[1] ─ … ─ read tile[63]");
    println!("thread 63   store ─ barrier ─ store the next tile[63] ────────────▲ too early");
    println!(
        "\nOn a GPU the outcome depends on which thread is faster that day. The emulator needs no luck: it"
    );
    println!("notes who has used each byte since the last barrier.");

    heading(&format!("With both barriers, on the {device}"));
    test(&sum(true), &device)?;
    println!("Every size passes.");

    heading("Exercise");
    println!(
        "Thread 0 does all the adding. Let half of the threads add the upper half of the tile to the lower,"
    );
    println!("then a quarter, and so on. Where must the barriers go? Let the test tell you.");
    Ok(())
}
