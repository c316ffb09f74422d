//! Turns logits into their loss and, in place, its gradient.

use atumpan_tensor::{DType, Tensor};

use super::row::{Row, Softmax, threads_for};
use crate::kernels::Kernel;
use crate::kernels::index::report_if_first;
use crate::ptx::*;
use crate::{Argument, Gpu, arguments};

pub fn cross_entropy(
    gpu: &Gpu,
    logits: &Tensor,
    labels: &Tensor,
    weights: &Tensor,
    smoothing: f32,
) -> Tensor {
    let ([rows, classes], [labels, weights]) = (logits.dims(), [labels, weights].map(Tensor::contiguous));
    let losses = Tensor::empty([rows], DType::F32, logits.device());
    let arguments = arguments![logits, &labels, &weights, &losses, Argument::Faults, classes, smoothing];
    gpu.launch(&CrossEntropy { threads: threads_for(classes) }, [rows, 1, 1], &arguments);
    losses
}

/// The target `t` puts `1 − smoothing` on the label and spreads the rest evenly. The loss is
/// `log Σ eˣ − Σ t·x`, and its gradient is `softmax(x) − t`.
pub struct CrossEntropy {
    pub threads: u32,
}

impl Kernel for CrossEntropy {
    fn name(&self) -> String {
        format!("cross_entropy_{}", self.threads)
    }

    fn threads(&self) -> u32 {
        self.threads
    }

    fn body(&self) {
        let (logits, labels, weights) =
            (output::<f32>("logits"), input::<u32>("labels"), input::<f32>("weights"));
        let (losses, faults) = (output::<f32>("losses"), output::<u32>("faults"));
        let (classes, smoothing) = (parameter::<u32>("classes"), parameter::<f32>("smoothing"));

        let (label, weight, loss) =
            (labels.at(block(0)).load(), weights.at(block(0)).load(), losses.at(block(0)));
        when(label.ge(classes) & thread().eq(0), || {
            loss.store(f32::NAN);
            report_if_first(faults, labels, block(0), classes);
        });
        return_if(label.ge(classes));

        comment("The first pass gives the loss.");
        let (row, sum) = (Row::of_block(logits, classes, self.threads), variable::<f32>(0.0));
        let (on_label, spread) = (-smoothing + 1.0, smoothing / classes.to::<f32>());
        let of_label = row.first.at(label).load();
        let Softmax { most, total } = row.softmax(|x| sum.update(|sum| x.inside.select(sum + x.value, sum)));
        let expected = on_label * of_label + spread * block_reduce(sum.get(), |a, b| a + b);
        loss.store_if(thread().eq(0), weight * (total.ln() + (most - expected)));

        comment("The second pass writes the gradient.");
        let (scale, minus_label, minus_other) =
            (weight / total, -weight * (on_label + spread), -weight * spread);
        row.scan(|logits| {
            for x in logits {
                let minus_target = x.column.eq(label).select::<f32>(minus_label, minus_other);
                row.first
                    .at(x.column)
                    .store_if(x.inside, (x.value - most).exp().mul_add(scale, minus_target));
            }
        });
    }
}
