//! Lesson 6: attention cannot see the order of words, so their positions are added to them.
//!
//! Each pair of columns is a hand on a clock, `(sin, cos)`, and each hand turns more slowly than the one before.
//! Together they tell the position, as hours, minutes and seconds tell the time.

use atumpan_autograd::no_grad;
use atumpan_lessons::{Result, bar, device, draw, heading};
use atumpan_nmt::model::{Dropout, ModelConfig, Sentences, Transformer, sinusoids};
use atumpan_tensor::testing::assert_close;
use atumpan_tensor::{Rng, Tensor};

const WIDTH: usize = 32;
const DOG: u32 = 2;
const BITES: u32 = 3;
const MAN: u32 = 4;

fn main() -> Result {
    let device = device()?;

    heading("How far is the dog of \"dog bites man\" from the dog of \"man bites dog\"?");
    let config = ModelConfig { layers: 2, width: WIDTH, feed_forward: 64, ..ModelConfig::default() };
    let (model, parameters) = Transformer::build(&config.architecture(5), &device);
    parameters.initialize(&mut Rng::with_seed(1));
    let mut batch = Sentences::new([[DOG, BITES, MAN], [MAN, BITES, DOG]], &device);
    let distance = |batch: &Sentences| {
        let encoded =
            no_grad(|| model.encode(&batch.tokens, &batch.attending_to(batch), &mut Dropout::off()));
        (encoded.at(0, 0) - encoded.at(0, 5)).value().norm(0).item()
    };
    let with_positions = distance(&batch)?;
    batch.tokens.positions = batch.tokens.positions.zeros_like();
    let without = distance(&batch)?;
    println!("with positions      {with_positions:.4}\nall at position 0   {without:.4}");
    println!("\nWithout them, no weights whatever could tell the encoder who bites whom.");
    assert!(with_positions > 0.5 && without < 1e-4);

    heading("The first eight sines, over positions 0 to 31. Solid is 1, and a dot is −1");
    let table = sinusoids(64, WIDTH, &device); // [positions, width]
    let sines = table.reshape([64, WIDTH / 2, 2]).at(2, 0).slice(0, 0..32).slice(1, 0..8);
    draw(&((sines.t() + 1.0) / 2.0), (0..8).map(|i| format!("column {}", 2 * i)), [""; 32])?;
    // Columns 2i and 2i + 1 turn by this angle from one position to the next.
    let speed = |i: usize| 10_000f64.powf(-2.0 * i as f64 / WIDTH as f64);
    assert!((table.at(0, 7).at(0, 2 * 3).item()? - (7.0 * speed(3)).sin()).abs() < 1e-6);

    heading("The dot product of two rows depends only on the distance between them");
    let similarity = table.matmul(&table.t());
    println!("distance  from 0  from 30");
    for distance in [0, 1, 2, 3, 4, 8, 16, 32] {
        let from = |position| similarity.at(0, position).at(0, position + distance).item();
        println!("{distance:8}  {:6.2}  {:7.2} {}", from(0)?, from(30)?, bar(from(0)? / 16.0));
        assert!((from(0)? - from(30)?).abs() < 1e-3);
    }

    heading("One matrix moves every position on by 3");
    // It turns each hand by three of its steps.
    let mut turn = [[0f32; WIDTH]; WIDTH];
    for i in 0..WIDTH / 2 {
        let (sin, cos) = (3.0 * speed(i) as f32).sin_cos();
        turn[2 * i][2 * i..][..2].copy_from_slice(&[cos, -sin]);
        turn[2 * i + 1][2 * i..][..2].copy_from_slice(&[sin, cos]);
    }
    let moved = table.matmul(&Tensor::new(turn.as_flattened(), [WIDTH, WIDTH], &device));
    println!("row 10, turned  {:6.3?} …", &moved.at(0, 10).to_vec::<f32>()?[..6]);
    println!("row 13          {:6.3?} …", &table.at(0, 13).to_vec::<f32>()?[..6]);
    assert_close(&moved.slice(0, 0..61), &table.slice(0, 3..64), 1e-4);
    println!(
        "\nA query is such a linear map, so a head can learn to look three words on, wherever it stands."
    );

    heading("Exercise");
    println!(
        "Make `turn` move back by 1. Take `moved` as queries and `table` as keys, and draw the softmax of"
    );
    println!(
        "their scores, as in lesson 4. By how much must you scale them to get a sharp \"word before\" head?"
    );
    Ok(())
}
