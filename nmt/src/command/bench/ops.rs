//! Each tensor op on a matrix of an awkward size. `benchmarks/compare_ops.py` has the same list for PyTorch.

use atumpan_autograd::Var;
use atumpan_nmt::Result;
use atumpan_tensor::{DType, Tensor};

use super::{Bench, Work};

const SIZE: [usize; 2] = [2003, 1037];
/// The ops in the chain that times autograd itself.
const CHAIN: usize = 1000;

struct Inputs {
    x: Tensor,
    y: Tensor,
    /// The shape of `x`, but stored by columns.
    transposed: Tensor,
    /// `[rows]`, and `[rows, columns]` of column numbers.
    row_ids: Tensor,
    ids: Tensor,
}

/// A name, how many matrices it must read and write, and the op.
type Op = (&'static str, usize, fn(&Inputs) -> Tensor);

#[rustfmt::skip]
const OPS: &[Op] = &[
    ("fill", 1, |i| i.x.zeros_like()),
    ("copy", 2, |i| i.x.copy()),
    ("copy transposed", 2, |i| i.transposed.copy()),
    ("cast to bf16", 2, |i| i.x.cast(DType::Bf16)),
    ("cast to f16", 2, |i| i.x.cast(DType::F16)),
    ("neg", 2, |i| -&i.x),
    ("abs", 2, |i| i.x.abs()),
    ("exp", 2, |i| i.x.exp()),
    ("log", 2, |i| i.x.log()),
    ("sqrt", 2, |i| i.x.sqrt()),
    ("sin", 2, |i| i.x.sin()),
    ("cos", 2, |i| i.x.cos()),
    ("tanh", 2, |i| i.x.tanh()),
    ("sigmoid", 2, |i| i.x.sigmoid()),
    ("relu", 2, |i| i.x.relu()),
    ("gelu", 2, |i| i.x.gelu()),
    ("clamp", 2, |i| i.x.clamp(0.3, 0.7)),
    ("add", 3, |i| &i.x + &i.y),
    ("add transposed", 3, |i| &i.x + &i.transposed),
    ("add a row", 2, |i| &i.x + i.y.at(0, 0)),
    ("mul by a column", 2, |i| &i.x * i.y.slice(1, 0..1)),
    ("mul by a number", 2, |i| &i.x * 3.0),
    ("div", 3, |i| &i.x / &i.y),
    ("pow", 3, |i| i.x.pow(&i.y)),
    ("maximum", 3, |i| i.x.maximum(&i.y)),
    ("less", 3, |i| i.x.less(&i.y)),
    ("select", 3, |i| i.x.select(&i.x, &i.y)),
    ("sum of rows", 1, |i| i.x.sum(1)),
    ("sum of columns", 1, |i| i.x.sum(0)),
    ("sum transposed", 1, |i| i.transposed.sum(1)),
    ("sum of all", 1, |i| i.x.sum_all()),
    ("max", 1, |i| i.x.max(1)),
    ("min", 1, |i| i.x.min(1)),
    ("variance", 1, |i| i.x.variance(1)),
    ("norm", 1, |i| i.x.norm(1)),
    ("argmax", 1, |i| i.x.argmax(1)),
    ("top_k", 1, |i| i.x.top_k(i.x.size(1).min(10)).1),
    ("softmax", 2, |i| i.x.softmax(1)),
    ("log_softmax", 2, |i| i.x.log_softmax(1)),
    ("index_select", 2, |i| i.x.index_select(0, &i.row_ids)),
    ("gather", 3, |i| i.x.gather(1, &i.ids)),
    ("scatter_add", 4, |i| { let sums = i.x.copy(); sums.scatter_add(1, &i.ids, &i.y); sums }),
    ("concat", 4, |i| Tensor::concat(&[i.x.clone(), i.y.clone()], 1)),
];

pub fn run(bench: &Bench) -> Result<()> {
    let size @ [rows, columns] = bench.stopwatch.shrunk(SIZE);
    let ids_below = |shape: &[usize], end: usize| (bench.random(shape) * (end - 1) as f64).cast(DType::U32);
    let inputs = Inputs {
        x: bench.random(size),
        y: bench.random(size).sqrt(),
        transposed: bench.random([columns, rows]).t(),
        row_ids: ids_below(&[rows], rows),
        ids: ids_below(&size, columns),
    };
    for &(name, matrices, op) in OPS {
        bench
            .time_kernel(name, &size, bench.numbers(matrices * rows * columns), &mut || drop(op(&inputs)))?;
    }

    let ([length], leaf) = (bench.stopwatch.shrunk([CHAIN]), Var::leaf(Tensor::ones([4], &bench.device)));
    let chain = &mut || drop((0..length).fold(leaf.clone(), |x, _| x * &leaf).sum_all().backward());
    let work = Work { amount: length as f64 * 1e-3, unit: "k ops", ceiling: None };
    bench.stopwatch.report(
        "autograd",
        &[length],
        bench.stopwatch.seconds(&bench.device, chain)?,
        work,
        "forward and backward",
    )
}
