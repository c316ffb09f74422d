//! Layer norm and RMS norm. A warp holds a row in its registers, so the row is read from memory once, and its
//! statistics are recomputed, not stored.

use atumpan_tensor::fused::Norm;
use atumpan_tensor::{DType, Tensor};

use super::reduce::COLUMN_PART;
use super::{Kernel, Variants};
use crate::ptx::*;
use crate::{Gpu, arguments};

/// The warps of a block.
const WARPS: u32 = 8;
/// How many columns a lane can hold, in each variant. Wider rows run on the primitives.
const HELD: [u32; 3] = [8, 16, 32];

fn held_for(width: usize) -> Option<u32> {
    HELD.into_iter().find(|&held| width <= (held * WARP) as usize)
}

pub fn forward(gpu: &Gpu, x: &Tensor, gain: &Tensor, bias: Option<&Tensor>, norm: Norm) -> Tensor {
    let [rows, width] = x.dims();
    let Some(held) = held_for(width) else {
        return bias.into_iter().fold(normalize(x, norm).0 * gain, |y, bias| y + bias);
    };
    let ([x, gain], bias) = ([x, gain].map(Tensor::contiguous), bias.map(Tensor::contiguous));
    let out = Tensor::empty(x.shape(), DType::F32, x.device());
    let grid = [rows.div_ceil(WARPS as usize), 1, 1];
    let [has_bias, centred] = [bias.is_some(), norm.centred].map(u32::from);
    let arguments = arguments![&x, &gain, bias.as_ref(), &out, rows, width, has_bias, centred, norm.epsilon];
    gpu.launch(&Forward { held }, grid, &arguments);
    out
}

/// With `n` the normalised row and `g = upstream·gain`: `∂x = (g − mean(g) − n·mean(g·n)) / deviation`.
/// The term `mean(g)` comes from centring.
pub fn backward(gpu: &Gpu, upstream: &Tensor, x: &Tensor, gain: &Tensor, norm: Norm) -> [Tensor; 3] {
    let [rows, width] = x.dims();
    let Some(held) = held_for(width) else {
        let ((n, deviation), g) = (normalize(x, norm), upstream * gain);
        let d_x = (centre(&g, norm) - &n * (&g * &n).mean(1)) / deviation;
        return [d_x, (upstream * n).sum_to([width]), upstream.sum_to([width])];
    };
    let [upstream, x, gain] = [upstream, x, gain].map(Tensor::contiguous);
    // Enough blocks to fill the card, and so few that one more launch adds up their sums.
    let most_blocks = (2 * gpu.card().multiprocessors).min(COLUMN_PART);
    let blocks = rows.div_ceil(WARPS as usize).min(most_blocks as usize);
    let d_x = Tensor::empty(x.shape(), DType::F32, x.device());
    let sums = Tensor::empty([blocks, 2, width], DType::F32, x.device());
    let arguments =
        arguments![&upstream, &x, &gain, &d_x, &sums, rows, width, u32::from(norm.centred), norm.epsilon];
    gpu.launch(&Backward { held }, [blocks, 1, 1], &arguments);
    let sums = sums.sum_to([2, width]);
    [d_x, sums.at(0, 0), sums.at(0, 1)]
}

/// The normalised rows and their deviations, in primitives.
pub fn normalize(x: &Tensor, norm: Norm) -> (Tensor, Tensor) {
    let x = centre(x, norm);
    let deviation = ((&x * &x).mean(1) + f64::from(norm.epsilon)).sqrt();
    (x / &deviation, deviation)
}

fn centre(x: &Tensor, norm: Norm) -> Tensor {
    if norm.centred { x - x.mean(1) } else { x.clone() }
}

/// One lane's share of a row.
type Held = Vec<Value<f32>>;

fn zip_with(a: &Held, b: &Held, join: impl Fn(Value<f32>, Value<f32>) -> Value<f32>) -> Held {
    a.iter().zip(b).map(|(&a, &b)| join(a, b)).collect()
}

/// A lane's columns: its own number, and each 32nd after that. So a warp's access is to neighbours.
struct Columns {
    /// Whether the row reaches each.
    inside: Vec<Value<bool>>,
    width: Value<u32>,
    centred: Value<bool>,
    epsilon: Value<f32>,
}

impl Columns {
    /// Declares a kernel's last parameters.
    fn declare(held: u32, width: Value<u32>) -> Self {
        let (centred, epsilon, lane) = (parameter::<u32>("centred").eq(1), parameter("epsilon"), lane());
        Self { inside: (0..held).map(|n| (lane + n * WARP).lt(width)).collect(), width, centred, epsilon }
    }

    /// Zeros stand for what lies beyond the row.
    fn load(&self, row: Pointer<f32>) -> Held {
        self.load_if(row, constant(true))
    }

    fn load_if(&self, row: Pointer<f32>, exists: Value<bool>) -> Held {
        let first = row.at(lane());
        (0..).zip(&self.inside).map(|(n, &inside)| first.at(n * WARP).load_if(inside & exists, 0.0)).collect()
    }

    fn store(&self, row: Pointer<f32>, values: Held) {
        let first = row.at(lane());
        (0..)
            .zip(&self.inside)
            .zip(values)
            .for_each(|((n, &inside), x)| first.at(n * WARP).store_if(inside, x));
    }

    /// Over the whole row.
    fn mean(&self, values: &Held) -> Value<f32> {
        let mine = values[1..].iter().fold(values[0], |sum, &x| sum + x);
        mine.warp_reduce(WARP, |a, b| a + b) / self.width.to::<f32>()
    }

    /// Does nothing in RMS norm.
    fn subtract(&self, values: &Held, amount: Value<f32>) -> Held {
        let amount = self.centred.select::<f32>(amount, 0.0);
        values.iter().zip(&self.inside).map(|(&x, inside)| inside.select(x - amount, 0.0)).collect()
    }

    /// The normalised row, and 1 / deviation.
    fn normalize(&self, x: &Held) -> (Held, Value<f32>) {
        // Distances from the first value keep the mean accurate when a row is far from 0.
        let distances = self.subtract(x, x[0].of_lane(0));
        let centred = self.subtract(&distances, self.mean(&distances));
        let scale = (self.mean(&zip_with(&centred, &centred, |a, b| a * b)) + self.epsilon).sqrt().recip();
        (centred.iter().map(|&x| x * scale).collect(), scale)
    }
}

struct Forward {
    held: u32,
}

impl Kernel for Forward {
    fn name(&self) -> String {
        format!("layer_norm_{}", self.held * WARP)
    }

    fn threads(&self) -> u32 {
        WARPS * WARP
    }

    fn body(&self) {
        let ([x, gain, bias], out) = (["x", "gain", "bias"].map(input::<f32>), output::<f32>("out"));
        let [rows, width, has_bias] = ["rows", "width", "has_bias"].map(parameter::<u32>);
        let columns = Columns::declare(self.held, width);

        let row = block(0) * WARPS + warp();
        return_if(row.ge(rows));
        let start = row * width;
        let ([x, gain], bias) =
            ([x.at(start), gain].map(|row| columns.load(row)), columns.load_if(bias, has_bias.eq(1)));
        let (n, _) = columns.normalize(&x);
        columns.store(out.at(start), (0..n.len()).map(|i| n[i].mul_add(gain[i], bias[i])).collect());
    }
}

/// Writes `∂x`, and in `sums: [blocks, 2, width]` what each block's rows add to the gradients of gain and bias.
struct Backward {
    held: u32,
}

impl Kernel for Backward {
    fn name(&self) -> String {
        format!("layer_norm_backward_{}", self.held * WARP)
    }

    fn threads(&self) -> u32 {
        WARPS * WARP
    }

    fn body(&self) {
        let [upstream, x, gain] = ["upstream", "x", "gain"].map(input::<f32>);
        let [d_x, sums] = ["d_x", "sums"].map(output::<f32>);
        let [rows, width] = ["rows", "width"].map(parameter::<u32>);
        let columns = Columns::declare(self.held, width);

        let [d_gain, d_bias] = [(); 2].map(|()| Vec::from_iter((0..self.held).map(|_| variable::<f32>(0.0))));
        for_range(block(0) * WARPS + warp(), rows, blocks(0) * WARPS, |row| {
            let start = row * width;
            let [upstream, x, gain] = [upstream.at(start), x.at(start), gain].map(|row| columns.load(row));
            let ((n, scale), g) = (columns.normalize(&x), zip_with(&upstream, &gain, |a, b| a * b));
            for i in 0..n.len() {
                d_gain[i].add_product(upstream[i], n[i]);
                d_bias[i].update(|sum| sum + upstream[i]);
            }
            let mean_g = columns.centred.select::<f32>(columns.mean(&g), 0.0);
            let mean_gn = columns.mean(&zip_with(&g, &n, |g, n| g * n));
            columns.store(d_x.at(start), zip_with(&g, &n, |g, n| (g - mean_g - n * mean_gn) * scale));
        });

        comment("Add up the warps' sums.");
        let capacity = self.held * WARP;
        let by_warp = shared::<f32>(WARPS * capacity);
        for (which, gradient) in (0..).zip([d_gain, d_bias]) {
            columns.store(by_warp.at(warp() * capacity), gradient.iter().map(|sum| sum.get()).collect());
            barrier();
            for_range(thread(), width, self.threads(), |column| {
                let top = by_warp.at(column);
                let total = (1..WARPS).fold(top.load(), |sum, warp| sum + top.at(warp * capacity).load());
                sums.at((block(0) * 2 + which) * width + column).store(total);
            });
            barrier();
        }
    }
}

pub fn variants() -> Variants {
    let both = |held| -> [Box<dyn Kernel>; 2] { [Box::new(Forward { held }), Box::new(Backward { held })] };
    HELD.into_iter().flat_map(both).collect()
}
