//! Lesson 3: a new op is a value and a gradient, and a check finds out whether the two belong together.
//!
//! The op is SiLU, `x·σ(x)`, which many recent Transformers use in the place of ReLU. A wrong gradient raises no
//! error in training. The model only learns worse, which is why every op here is checked.

use atumpan_autograd::{Var, check_gradients};
use atumpan_lessons::{Result, device, heading};
use atumpan_tensor::testing::assert_close;
use atumpan_tensor::{Device, Tensor};

fn silu(input: &Var) -> Var {
    let x = input.value().clone();
    let gate = x.sigmoid();
    // `upstream` is the gradient of the loss at this op's result. The closure returns that at each input.
    Var::record(
        "silu",
        &x * &gate,
        [input],
        move |upstream| [upstream * (&gate + &x * &gate * (1.0 - &gate))],
    )
}

/// The same value, by someone who forgot that the gate depends on `x` too.
fn careless_silu(input: &Var) -> Var {
    let gate = input.value().sigmoid();
    Var::record("silu", input.value() * &gate, [input], move |upstream| [upstream * &gate])
}

fn slopes(op: fn(&Var) -> Var, x: &Tensor) -> Tensor {
    let x = Var::leaf(x.clone());
    op(&x).sum_all().backward()[&x].clone()
}

fn main() -> Result {
    let x = Tensor::vector(&[-3f32, -1.5, 0.0, 1.5, 3.0], &device()?);

    heading("A slope can be measured: (f(x + h) − f(x − h)) / 2h");
    let at = |x: Tensor| silu(&Var::constant(x)).value().clone();
    let measured = (at(&x + 0.01) - at(&x - 0.01)) / 0.02;
    for (name, row) in [
        ("x", &x),
        ("silu(x)", &at(x.clone())),
        ("measured slope", &measured),
        ("our gradient", &slopes(silu, &x)),
        ("the careless one", &slopes(careless_silu, &x)),
    ] {
        println!("{name:>16} {:6.3?}", row.to_vec::<f32>()?);
    }
    assert_close(&slopes(silu, &x), &measured, 1e-3);
    println!("\nAt x = 0 the careless gradient is right, so one test point would not be enough.");

    heading("`check_gradients` measures every element, in f64");
    let inputs = [x.to_device(&Device::cpu())?]; // A GPU here has no f64.
    check_gradients(&inputs, |inputs| silu(&inputs[0]))?;
    println!("silu passes.");
    let mistake = check_gradients(&inputs, |inputs| careless_silu(&inputs[0])).unwrap_err();
    println!("careless_silu fails: {mistake}");

    heading("Why write a gradient at all?");
    assert_close(&slopes(|x| x * x.sigmoid(), &inputs[0]), &slopes(silu, &inputs[0]), 1e-5);
    println!(
        "`x * x.sigmoid()` gets the same gradient from the ops that exist. But one op can be one kernel,"
    );
    println!(
        "and pass over memory once. Each op in autograd/src/fused is such a pair of definition and kernel."
    );

    heading("Exercise");
    println!(
        "Write softplus, ln(1 + eˣ), as one op, and check it. Then try x = 100 in f32, and mend that too."
    );
    Ok(())
}
