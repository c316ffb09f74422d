//! Lesson 1: a tensor is a flat buffer, and a rule for finding things in it.
//!
//! Element `[i, j]` lies at `offset + i·strides[0] + j·strides[1]`. Slicing, transposing and repeating change
//! only that rule, and so cost nothing. A Transformer splits its heads in just this way.

use atumpan_lessons::{Result, device, heading};
use atumpan_tensor::{DType, Tensor};

fn show(name: &str, view: &Tensor) {
    let (strides, offset) = (view.layout().strides(), view.layout().offset());
    println!("{name}: strides {strides:?}, offset {offset}\n{view:.0}\n");
}

fn main() -> Result {
    let device = device()?;

    heading("One buffer, many views");
    // Each number is its own place in the buffer, so the output shows where a view finds it.
    let buffer = Tensor::arange(12, &device).cast(DType::F32);
    let x = buffer.reshape([3, 4]); // 3 tokens, of 4 numbers each
    let views = [
        ("x", x.clone()),
        ("transposed", x.t()),
        ("columns 1 and 2", x.slice(1, 1..3)),
        ("the last token, repeated", x.at(0, 2).broadcast_to([2, 4])),
    ];
    for (name, view) in &views {
        show(name, view);
        let (strides, offset) = (view.layout().strides(), view.layout().offset());
        let place = |i, j| offset + i * strides[0] + j * strides[1];
        assert_eq!(view.at(0, 1).at(0, 1).item()?, place(1, 1) as f64);
        assert!(view.shares_memory_with(&buffer));
    }

    heading("Heads are views too");
    // [tokens, width] → [tokens, heads, d] → [heads, tokens, d]: each head has its own columns of every token.
    let heads = x.reshape([3, 2, 2]).transpose(0, 1);
    show("two heads", &heads);
    assert!(heads.shares_memory_with(&buffer));
    assert_eq!(heads.at(0, 1).to_vec::<f32>()?, x.slice(1, 2..4).to_vec::<f32>()?);

    heading("Broadcasting: a stride of 0 repeats a row for every token");
    let bias = Tensor::vector(&[100f32, 200.0, 300.0, 400.0], &device);
    println!("x + bias:\n{:.0}", &x + &bias);

    heading("A product compares every token with every other");
    let products = x.matmul(&x.t()); // [3, 4]·[4, 3] → [3, 3]
    println!("x·xᵀ:\n{products:.0}");
    let dot = (x.at(0, 0) * x.at(0, 2)).sum_all().item()?;
    println!("Row 0, column 2 is the dot product of tokens 0 and 2: {dot}.");
    assert_eq!(products.at(0, 0).at(0, 2).item()?, dot);

    heading("Exercise");
    println!("Predict the strides of `heads.reshape([2, 6])`, and whether it shares the buffer. Then check.");
    println!("Why can no strides describe it as a view?");
    Ok(())
}
