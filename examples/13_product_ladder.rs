//! Lesson 13: a fast matrix product does the same arithmetic as a slow one, with far less fetching.
//!
//! Most of a Transformer's work is products. Read `cuda/src/ladder/product.rs` beside this: each of its five
//! kernels adds one idea, and the last two are those that training runs.

use atumpan_cuda::Gpu;
use atumpan_cuda::harness::emulator;
use atumpan_cuda::ladder::LADDERS;
use atumpan_lessons::{Result, bar, card, heading};
use atumpan_tensor::Device;
use atumpan_tensor::testing::assert_close;

/// Rows, depth and columns.
const SIZE: [usize; 3] = [128, 128, 128];

fn main() -> Result {
    let (device, emulator) = (card()?, emulator());
    let [gpu, counter] = [&device, &emulator].map(|device| Gpu::of(device).expect("a card is a GPU"));
    let ladder = LADDERS.iter().find(|ladder| ladder.name == "product").expect("there is such a ladder");
    let inputs = |device| (ladder.inputs)(SIZE, 1, device);

    heading(&format!("Each rung gives the same answer, on the {device}"));
    let (reference, mut costs) = (Device::reference(), Vec::new());
    let (expected, on_the_card, counted) =
        ((ladder.definition)(&inputs(&reference)), inputs(&device), inputs(&emulator));
    counter.take_counts(); // Counting starts here.
    for rung in ladder.rungs {
        println!("{}\n    {}", rung.name, rung.lesson);
        if gpu.target() >= rung.oldest_target {
            assert_close(&(rung.run)(gpu, &on_the_card), &expected, 1e-4);
        } else {
            println!("    This card is too old for it.");
        }
        (rung.run)(counter, &counted);
        emulator.synchronize()?;
        let launches = counter.take_counts();
        let transactions: u64 = launches.iter().map(|(_, counts)| counts.global_transactions).sum();
        costs.push([transactions, launches.iter().map(|(_, counts)| counts.instructions).sum()]);
    }

    // A warp is 32 threads that run each instruction together. Memory comes to it 32 bytes at a time.
    for (column, title) in ["Transactions with global memory", "Instructions, for a warp"].iter().enumerate()
    {
        heading(title);
        for (rung, cost) in ladder.rungs.iter().zip(&costs) {
            println!(
                "{:25}{:9} {}",
                rung.name,
                cost[column],
                bar(cost[column] as f64 / costs[0][column] as f64)
            );
        }
    }

    heading("The first two, by hand");
    // For each step of a dot product, a warp reads one element of `a` and one of `b` for each of its threads.
    let [rows, depth, columns] = SIZE.map(|size| size as u64);
    let warps = rows * columns / 32;
    println!("Down a column: 32 rows of `a`, far apart, and one element of `b`. 32 + 1 transactions a step.");
    println!(
        "Along a row: one element of `a`, and 32 neighbours of `b`, 128 bytes. 1 + 4 transactions a step."
    );
    assert_eq!(costs[0][0], warps * (depth * 33 + 32)); // The last term stores the results.
    assert_eq!(costs[1][0], warps * (depth * 5 + 4));
    assert!(costs[2][0] < costs[1][0] / 10 && costs[3][1] < costs[2][1] && costs[4][1] < costs[3][1]);
    println!("\nThese are counts, not times. On a GPU, `nmt kernels time` gives the times.");

    heading("Exercise");
    println!(
        "Predict the transactions of rung 3, whose tiles are 32 × 32, and check. Then print `bank_conflicts`,"
    );
    println!("and see what storing `b_tile` transposed does to them.");
    Ok(())
}
