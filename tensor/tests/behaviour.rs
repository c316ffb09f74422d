//! Known answers, which pin down the reference backend itself, and what a mistake says.

use std::panic::{AssertUnwindSafe, catch_unwind};

use atumpan_tensor::testing::{assert_close, devices};
use atumpan_tensor::{DType, Device, Rng, Tensor};

/// `[[0, 1, 2], [3, 4, 5]]`.
fn counting(device: &Device) -> Tensor {
    Tensor::arange(6, device).cast(DType::F32).reshape([2, 3])
}

#[track_caller]
fn holds(x: Tensor, shape: &[usize], values: &[f32]) {
    assert_close(&x, &Tensor::new(values, shape, x.device()), 1e-6);
}

#[test]
fn views_rearrange_without_copying() {
    for device in devices() {
        let x = counting(&device);
        holds(x.t(), &[3, 2], &[0.0, 3.0, 1.0, 4.0, 2.0, 5.0]);
        holds(x.t().reshape([6]), &[6], &[0.0, 3.0, 1.0, 4.0, 2.0, 5.0]);
        holds(x.slice(1, 1..3).at(0, 1), &[2], &[4.0, 5.0]);
        holds(x.at(1, 2).unsqueeze(-1).broadcast_to([2, 2]), &[2, 2], &[2.0, 2.0, 5.0, 5.0]);
        x.t().at(0, 1).fill(9.0);
        holds(x, &[2, 3], &[0.0, 9.0, 2.0, 3.0, 9.0, 5.0]);
    }
}

#[test]
fn ops_give_known_answers() {
    for device in devices() {
        let x = counting(&device);
        holds(x.matmul(&x.t()), &[2, 2], &[5.0, 14.0, 14.0, 50.0]);
        holds(x.sum(0), &[1, 3], &[3.0, 5.0, 7.0]);
        holds(x.variance(1), &[2, 1], &[2.0 / 3.0; 2]);
        holds(x.sum_to([2, 1]), &[2, 1], &[3.0, 12.0]);
        holds(x.argmax(0), &[1, 3], &[1.0; 3]);
        holds(x.top_k(2).0, &[2, 2], &[2.0, 1.0, 5.0, 4.0]);
        holds(x.index_select(1, &Tensor::vector(&[2u32, 0], &device)), &[2, 2], &[2.0, 0.0, 5.0, 3.0]);
        holds(x.gather(1, &Tensor::new(&[2u32, 0], [2, 1], &device)), &[2, 1], &[2.0, 3.0]);
        holds(Tensor::stack(&[x.at(1, 2), x.at(1, 0)], 1), &[2, 2], &[2.0, 0.0, 5.0, 3.0]);
        holds((x.at(0, 0) + 1.0).log().softmax(0), &[3], &[1.0 / 6.0, 2.0 / 6.0, 3.0 / 6.0]);
        holds((&x + f64::NEG_INFINITY).softmax(1), &[2, 3], &[0.0; 6]);
    }
}

#[test]
fn a_write_may_overlap_what_it_reads() {
    for device in devices() {
        let x = counting(&device).reshape([6]);
        x.slice(0, 1..6).add_in_place(&x.slice(0, 0..5));
        holds(x, &[6], &[0.0, 1.0, 3.0, 5.0, 7.0, 9.0]);
    }
}

#[test]
fn a_seed_gives_the_same_normal_numbers_on_every_device() {
    let draw = |seed, device: &Device| Tensor::normal([20_000], 2.0, &mut Rng::with_seed(seed), device);
    let x = draw(7, &Device::cpu());
    assert_close(&x, &draw(7, &Device::reference()), 0.0);
    assert_ne!(x.to_vec::<f32>(), draw(8, &Device::cpu()).to_vec());
    approx::assert_abs_diff_eq!(x.mean_all().item().unwrap(), 0.0, epsilon = 0.05);
    approx::assert_abs_diff_eq!(x.variance(0).item().unwrap(), 4.0, epsilon = 0.15);
}

#[test]
fn printing_aligns_and_abridges() {
    let cpu = Device::cpu();
    let text = format!("{:.1}", counting(&cpu) * -4.0 + 4.0);
    assert_eq!(text, "[[  4.0,   0.0,  -4.0],\n [ -8.0, -12.0, -16.0]] f32 [2, 3]");
    assert_eq!(Tensor::arange(100, &cpu).to_string(), "[ 0,  1,  2,  3, …, 96, 97, 98, 99] u32 [100]");
}

#[test]
fn mistakes_name_the_op_and_the_shapes() {
    let x = counting(&Device::cpu());
    let says = |mistake: &dyn Fn() -> Tensor, expected: &str| {
        let panic = catch_unwind(AssertUnwindSafe(mistake)).expect_err(expected);
        let message = panic.downcast_ref::<String>().unwrap();
        assert!(message.contains(expected), "{message}");
    };
    says(&|| &x + x.t(), "add: shapes [2, 3] and [3, 2]");
    says(&|| x.matmul(&x), "matmul: shapes [2, 3] and [2, 3]");
    says(&|| x.reshape([4]), "reshape: [2, 3] cannot become [4]");
    says(&|| x.sum(2), "sum: shape [2, 3] has no axis 2");
    says(&|| &x * x.cast(DType::F16), "mul: expected f32, but an operand is f16");
    says(&|| &x - counting(&Device::reference()), "sub: the operands are on two devices");
    says(&|| Tensor::zeros([1 << 16, 1 << 16], x.device()), "more than 2147483647 elements");
    says(&|| x.scalar(1.0).broadcast_to([1 << 40, 1 << 40]), "more than 2147483647 elements");
}
