//! Records the kernels of a step once, and then starts them all with one call, as a CUDA graph does.

use std::collections::HashMap;

use crate::{Device, Tensor};

/// A backend that can record.
pub trait Recorder {
    /// Notes, and does not run, the kernels that `work` starts on this thread.
    fn record(&self, work: &mut dyn FnMut()) -> Box<dyn Recording>;
}

/// Recorded kernels, with the memory that they use.
pub trait Recording: Send + Sync {
    /// Queues them all. Returns `false`, and does nothing, if the backend has to record them anew.
    fn replay(&self) -> bool;
}

/// The recordings of one piece of work: one for each set of shapes that its inputs have had.
#[derive(Default)]
pub struct Replays {
    /// `None` for shapes that have come only once.
    by_shapes: HashMap<Vec<Vec<usize>>, Option<Recorded>>,
}

struct Recorded {
    /// The inputs of the recorded call, which the kernels go on reading.
    inputs: Vec<Tensor>,
    recording: Box<dyn Recording>,
}

impl Replays {
    /// Does `work`, or replays what it did for earlier inputs of the same shapes, on the values of these.
    ///
    /// So whatever differs from call to call must be in `inputs`, which are given up. `work` must write its
    /// results into tensors that every call shares, keep none that it makes, and neither upload nor wait.
    pub fn run(&mut self, device: &Device, inputs: Vec<Tensor>, mut work: impl FnMut()) {
        let Some(recorder) = device.recorder() else { return work() };
        let shapes: Vec<_> = inputs.iter().map(|input| input.shape().to_vec()).collect();
        let Some(slot) = self.by_shapes.get_mut(&shapes) else {
            // A first, plain run sets up whatever is made at its first use. Shapes may also never come again.
            self.by_shapes.insert(shapes, None);
            return work();
        };
        if let Some(recorded) = slot {
            recorded.inputs.iter().zip(&inputs).for_each(|(old, new)| old.assign(new));
            if recorded.recording.replay() {
                return;
            }
        }
        let recording = recorder.record(&mut work);
        assert!(recording.replay(), "a new recording can be replayed");
        *slot = Some(Recorded { inputs, recording });
    }
}
