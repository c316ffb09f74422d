//! Lesson 2: a `Var` remembers how it was computed, and so can find its gradients.
//!
//! Each op records its inputs, and a function from its own gradient to theirs. `backward` calls those functions,
//! from the loss down to the leaves. That is all of the chain rule, and all of `autograd/src/backward.rs`.

use atumpan_autograd::{Node, Var};
use atumpan_lessons::{Result, bar, device, heading};
use atumpan_tensor::Tensor;
use atumpan_tensor::testing::assert_close;

/// Draws an op with its inputs below it. One that was `seen` before is not drawn again.
fn draw_graph<'a>(node: Option<&'a Node>, indent: &str, seen: &mut Vec<&'a Node>) {
    let Some(node) = node else { return println!("constant") };
    if seen.iter().any(|&other| std::ptr::eq(other, node)) {
        return println!("the same {}: it is used twice, so its two gradients are added", node.op());
    }
    seen.push(node);
    println!("{} {:?}", node.op(), node.shape());
    for (index, input) in node.inputs().enumerate() {
        let [branch, below] =
            if index + 1 == node.inputs().len() { ["└─ ", "   "] } else { ["├─ ", "│  "] };
        print!("{indent}{branch}");
        draw_graph(input, &format!("{indent}{below}"), seen);
    }
}

fn main() -> Result {
    let device = device()?;
    // One neuron, and three examples of two numbers each. Only leaves get gradients.
    let x = Var::constant(Tensor::new(&[1f32, 0.0, 0.0, 1.0, 1.0, 1.0], [3, 2], &device));
    let wanted = Var::constant(Tensor::new(&[0.5f32, -0.5, 0.2], [3, 1], &device));
    let weight = Var::leaf(Tensor::new(&[-0.4f32, 0.3], [2, 1], &device));
    let bias = Var::leaf(Tensor::vector(&[0.1f32], &device));
    let forward = || {
        let y = (x.matmul(&weight) + &bias).tanh();
        let error = &y - &wanted;
        (y, (&error * &error).sum(0))
    };

    heading("The graph of Σ (tanh(x·weight + bias) − wanted)²");
    let (y, loss) = forward();
    draw_graph(loss.node(), "", &mut Vec::new());

    heading("Down the graph by hand. Each line is the gradient of the loss at one op");
    let y = y.value();
    let at_error = 2.0 * (y - wanted.value());
    let at_add = &at_error * (1.0 - y * y); // tanh′ = 1 − tanh²
    let at_bias = at_add.sum(0).squeeze(0); // The bias was repeated for each example, so it gets their sum.
    let at_weight = x.value().t().matmul(&at_add);
    for (op, gradient) in [("sub", &at_error), ("add", &at_add), ("bias", &at_bias), ("weight", &at_weight)] {
        println!("{op:>8} {:.3?}", gradient.to_vec::<f32>()?);
    }
    let gradients = loss.backward();
    println!("\nbackward() gives the weight {:.3?}.", gradients[&weight].to_vec::<f32>()?);
    assert_close(&gradients[&weight], &at_weight, 1e-5);
    assert_close(&gradients[&bias], &at_bias, 1e-5);

    heading("Learning is a small step against the gradient, again and again");
    for step in 0..10 {
        let (_, loss) = forward();
        let size = loss.value().item()?;
        println!("step {step}  loss {size:.4} {}", bar(size / 1.5));
        let gradients = loss.backward();
        for leaf in [&weight, &bias] {
            leaf.value().sub_in_place(&(&gradients[leaf] * 0.2));
        }
    }
    assert!(forward().1.value().item()? < 0.05);

    heading("Exercise");
    println!("Put `sigmoid` in the place of `tanh`, and mend the gradient by hand until the checks agree.");
    println!("Why can the loss no longer come near 0?");
    Ok(())
}
