//! Lesson 4: attention is a look-up with soft edges. Equation 1: `softmax(Q·Kᵀ / √d)·V`.
//!
//! A query says what a word is looking for, a key says what a word is, and a value is what it hands over. Twi says
//! "the two big horses" in the opposite order, so each Twi word must find its English one. Here the vectors are
//! typed in. A model learns them.

use atumpan_autograd::Var;
use atumpan_lessons::{Result, bar, device, draw, heading};
use atumpan_nmt::model::scaled_dot_product_attention;
use atumpan_tensor::testing::assert_close;
use atumpan_tensor::{Rng, Tensor};

const ENGLISH: [&str; 4] = ["the", "two", "big", "horses"];
const TWI: [&str; 4] = ["apɔnkɔ", "akɛseɛ", "mmienu", "no"];

/// How much each English word is an article, a number, an adjective and a noun. "two" is a little like "big".
const KEYS: [[f32; 4]; 4] = [[2., 0., 0., 0.], [0., 2., 1., 0.], [0., 0., 2., 0.], [0., 0., 0., 2.]];
/// How much each Twi word wants to find those.
const QUERIES: [[f32; 4]; 4] = [[0., 0., 0., 4.], [0., 0., 3., 0.], [0., 4., 0., 0.], [2., 0., 0., 1.]];
/// What each English word tells: a count and a size.
const VALUES: [[f32; 2]; 4] = [[0., 0.], [2., 0.], [0., 9.], [1., 5.]];

/// One query, in plain loops. Returns each key's score, its weight, and the mixture of the values.
fn attend(query: [f32; 4]) -> ([f32; 4], [f32; 4], [f32; 2]) {
    let scores = KEYS.map(|key| (0..4).map(|i| query[i] * key[i]).sum::<f32>() / 4f32.sqrt());
    let total: f32 = scores.iter().map(|score| score.exp()).sum();
    let weights = scores.map(|score| score.exp() / total);
    let mixed = [0, 1].map(|column| (0..4).map(|word| weights[word] * VALUES[word][column]).sum());
    (scores, weights, mixed)
}

fn main() -> Result {
    let device = device()?;

    heading("One query: akɛseɛ looks for an adjective");
    let (scores, weights, mixed) = attend(QUERIES[1]);
    println!("    word  q·k/√d  softmax");
    for (word, name) in ENGLISH.iter().enumerate() {
        println!("{name:>8}  {:6.1}  {:7.2} {}", scores[word], weights[word], bar(weights[word].into()));
    }
    println!(
        "\nIt gets {mixed:.2?}: mostly the value of \"big\", {:?}, and a little of the others.",
        VALUES[2]
    );

    heading("All queries: each row adds up to 1");
    let by_hand = QUERIES.map(attend);
    draw(&Tensor::new(by_hand.map(|row| row.1).as_flattened(), [4, 4], &device), TWI, ENGLISH)?;

    heading("The model's own function does all rows with two matrix products");
    let [q, k, v] = [QUERIES.as_flattened(), KEYS.as_flattened(), VALUES.as_flattened()]
        .map(|numbers| Var::constant(Tensor::new(numbers, [4, numbers.len() / 4], &device)));
    let no_mask = q.scalar(0.0);
    let output = scaled_dot_product_attention(&q, &k, &v, 1.0 / 4f32.sqrt(), &no_mask);
    println!("{:.2}", output.value());
    assert_close(
        output.value(),
        &Tensor::new(by_hand.map(|row| row.2).as_flattened(), [4, 2], &device),
        1e-5,
    );

    heading("Why divide by √d? The largest weight among 16 random keys");
    let rng = &mut Rng::with_seed(1);
    for d in [4, 64, 1024] {
        let [q, k] = [64, 16].map(|rows| Tensor::normal([rows, d], 1.0, rng, &device));
        let largest = |scale: f64| (q.matmul(&k.t()) * scale).softmax(-1).max(-1).mean_all().item();
        let (plain, scaled) = (largest(1.0)?, largest(1.0 / (d as f64).sqrt())?);
        println!(
            "d = {d:<4}  unscaled {plain:.2} {}\n            scaled {scaled:.2} {}",
            bar(plain),
            bar(scaled)
        );
        assert!(scaled < 0.35 && (d < 1024 || plain > 0.9));
    }
    println!(
        "\nA sum of d random products spreads by √d. Unscaled, one key wins by chance before any learning,"
    );
    println!("and a softmax that is nearly 0 or 1 passes almost no gradient.");

    heading("Exercise");
    println!("Swap two rows of KEYS, and the same two of VALUES. Why does the output not change?");
    println!("Then find a query that gets an even mix of \"big\" and \"horses\", and almost nothing else.");
    Ok(())
}
