//! Ops along one axis. A reduced axis stays, with size 1.

use crate::Var;

impl Var {
    /// The sum along an axis.
    #[track_caller]
    pub fn sum(&self, axis: isize) -> Var {
        let shape = self.shape().to_vec();
        Var::record("sum", self.value().sum(axis), [self], move |g| [g.broadcast_to(&shape)])
    }

    /// The mean along an axis.
    #[track_caller]
    pub fn mean(&self, axis: isize) -> Var {
        let (shape, count) = (self.shape().to_vec(), self.size(axis) as f64);
        Var::record("mean", self.value().mean(axis), [self], move |g| [(g / count).broadcast_to(&shape)])
    }

    /// The mean squared distance from the mean, along an axis.
    #[track_caller]
    pub fn variance(&self, axis: isize) -> Var {
        let centred = self - self.mean(axis);
        (&centred * &centred).mean(axis)
    }

    /// The largest value along an axis. In a tie, the first gets the gradient.
    #[track_caller]
    pub fn max(&self, axis: isize) -> Var {
        self.gather(axis, &self.value().argmax(axis))
    }

    /// The smallest value along an axis. In a tie, the first gets the gradient.
    #[track_caller]
    pub fn min(&self, axis: isize) -> Var {
        -(-self).max(axis)
    }

    /// The sum of all elements.
    pub fn sum_all(&self) -> Var {
        self.reshape([self.value().len()]).sum(0).squeeze(0)
    }

    /// The mean of all elements.
    pub fn mean_all(&self) -> Var {
        self.reshape([self.value().len()]).mean(0).squeeze(0)
    }

    /// `eˣ / Σ eˣ` along an axis. A row that is all −∞ gives 0, and gets the gradient 0.
    #[track_caller]
    pub fn softmax(&self, axis: isize) -> Var {
        let y = self.value().softmax(axis);
        Var::record("softmax", y.clone(), [self], move |g| [&y * (g - (g * &y).sum(axis))])
    }

    /// `x − log Σ eˣ` along an axis.
    #[track_caller]
    pub fn log_softmax(&self, axis: isize) -> Var {
        let y = self.value().log_softmax(axis);
        Var::record("log_softmax", y.clone(), [self], move |g| [g - y.exp() * g.sum(axis)])
    }
}
