//! The largest values of each row, with or without a log-softmax.
//!
//! Each thread finds the best of its own elements. Then, `k` times, the block takes the best of those, and only
//! the thread that offered it looks for another.

use atumpan_tensor::{DType, MAX_ELEMENTS, Tensor};

use super::row::{Logit, Row, threads_for};
use crate::kernels::Kernel;
use crate::kernels::elementwise::refuse_f64;
use crate::ptx::*;
use crate::{Gpu, arguments};

pub fn top_k(gpu: &Gpu, x: &Tensor, out: &Tensor) {
    let x = match x.dtype() {
        DType::F64 => return refuse_f64(gpu, "top_k", out),
        DType::U32 => x.clone(),
        _ => x.cast(DType::F32),
    };
    if out.layout().is_contiguous() {
        return launch(gpu, &x, out, None);
    }
    let ids = Tensor::empty(out.shape(), DType::U32, out.device());
    launch(gpu, &x, &ids, None);
    out.assign(&ids);
}

pub fn log_softmax_top_k(gpu: &Gpu, logits: &Tensor, k: usize) -> (Tensor, Tensor) {
    assert!(k <= logits.size(1), "top_k: shape {:?} has fewer than {k} values in a row", logits.shape());
    let [values, ids] =
        [DType::F32, DType::U32].map(|dtype| Tensor::empty([logits.size(0), k], dtype, logits.device()));
    launch(gpu, logits, &ids, Some(&values));
    (values, ids)
}

fn launch(gpu: &Gpu, x: &Tensor, ids: &Tensor, values: Option<&Tensor>) {
    let (x, length, k) = (x.contiguous(), x.size(-1), ids.size(-1));
    let kernel = TopK { threads: threads_for(length), log_softmax: values.is_some() };
    let arguments = arguments![&x, ids, values, length, k, u32::from(x.dtype().is_float())];
    gpu.launch(&kernel, [ids.len() / k.max(1), 1, 1], &arguments);
}

pub struct TopK {
    pub threads: u32,
    /// Whether it also writes the log-probabilities.
    pub log_softmax: bool,
}

impl Kernel for TopK {
    fn name(&self) -> String {
        format!("{}top_k_{}", if self.log_softmax { "log_softmax_" } else { "" }, self.threads)
    }

    fn threads(&self) -> u32 {
        self.threads
    }

    fn body(&self) {
        let (x, ids, values) = (input::<f32>("x"), output::<u32>("ids"), output::<f32>("values"));
        let [length, k, is_float] = ["length", "k", "is_float"].map(parameter::<u32>);

        let (row, is_float) = (Row::of_block(x, length, self.threads), is_float.eq(1));
        let best = variable::<u64>(0);
        let consider = |x: Logit, limit: Value<u64>| {
            let rank = rank(x, is_float);
            best.update(|best| (x.inside & rank.lt(limit)).select(best.max(rank), best));
        };
        let first_look = |x| consider(x, constant(u64::MAX));
        let softmax = self.log_softmax.then(|| row.softmax(first_look));
        if softmax.is_none() {
            row.scan(|logits| logits.into_iter().for_each(first_look));
        }

        for_range(0, k, 1, |place| {
            let winner = block_reduce(best.get(), |a, b| a.max(b));
            when(best.get().eq(winner), || {
                let (column, at) = (constant(MAX_ELEMENTS as u32) - winner.to::<u32>(), block(0) * k + place);
                ids.at(at).store(column);
                if let Some(softmax) = softmax {
                    values.at(at).store(row.first.at(column).load() - softmax.most - softmax.total.ln());
                }
                best.set(0);
                when((place + 1).lt(k), || {
                    row.scan(|logits| logits.into_iter().for_each(|x| consider(x, winner)))
                });
            });
        });
    }
}

/// A number above 0 that is larger for a better element: its value in the upper half, and how early it is in
/// the lower.
fn rank(x: Logit, is_float: Value<bool>) -> Value<u64> {
    // Adding 0 turns −0 into 0. A float's bits then rise with it, once a negative one's are flipped.
    let bits = (x.value + 0.0).bits_as::<u32>();
    let rising = bits ^ bits.ge(1 << 31).select::<u32>(u32::MAX, 1 << 31);
    let of_float = x.value.is_nan().select::<u32>(u32::MAX, rising);
    Value::from_halves(
        constant(MAX_ELEMENTS as u32) - x.column,
        is_float.select(of_float, x.value.bits_as::<u32>()),
    )
}
