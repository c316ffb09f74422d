//! Keeps a run within its time.

use std::time::{Duration, Instant};

/// A slow disk's pace, in numbers a second.
const WRITING_SPEED: f64 = 5e7;

/// The times of this run. None of them is saved, and none changes what a step computes.
pub struct Clock {
    deadline: Option<Instant>,
    /// When, and at which step, the newest checkpoint was written.
    pub saved: (Instant, u64),
    pub stepping: Duration,
    pub steps: u32,
    pub tokens: u64,
    /// What the last save took, or an estimate.
    pub saving: Duration,
    /// What the last validation and its save took.
    pub closing: Option<Duration>,
}

impl Clock {
    /// A save writes about `saved_numbers` numbers.
    pub fn new(started: Instant, minutes: Option<f64>, step: u64, saved_numbers: usize) -> Self {
        let deadline = minutes.map(|minutes| started + Duration::from_secs_f64(minutes * 60.0));
        Self {
            deadline,
            saved: (Instant::now(), step),
            stepping: Duration::ZERO,
            steps: 0,
            tokens: 0,
            saving: Duration::from_secs_f64(saved_numbers as f64 / WRITING_SPEED),
            closing: None,
        }
    }

    pub fn ends_within(&self, duration: Duration) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() + duration >= deadline)
    }

    /// A safe estimate for one more step, a validation and a save.
    pub fn time_to_finish(&self, valid_tokens: usize) -> Duration {
        // An untrained model writes up to the length limit, which costs about as much as training on the pairs.
        let unmeasured = self.stepping.mul_f64(valid_tokens as f64 / self.tokens.max(1) as f64);
        (self.stepping / self.steps.max(1) + self.closing.unwrap_or(unmeasured + self.saving)).mul_f64(1.5)
    }
}
