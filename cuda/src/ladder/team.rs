//! The lower rungs of the ladders over rows differ in one thing: which threads share a row.

use atumpan_tensor::{DType, Tensor};

use crate::kernels::Kernel;
use crate::ptx::*;
use crate::{Argument, Gpu, arguments};

/// The threads of a block.
pub const THREADS: u32 = 256;

/// The threads that share a row.
#[derive(Clone, Copy)]
pub enum Team {
    /// One thread.
    Thread,
    /// A block, which joins its values in shared memory.
    SharedMemory,
    /// A block, which joins them by shuffles within each warp first.
    Shuffles,
    /// A warp, which needs only shuffles.
    Warp,
}

impl Team {
    fn size(self) -> u32 {
        match self {
            Self::Thread => 1,
            Self::Warp => WARP,
            Self::SharedMemory | Self::Shuffles => THREADS,
        }
    }

    /// Joins one value of each member. Each of them gets the result.
    fn join(self, value: Value<f32>, join: Join) -> Value<f32> {
        match self {
            Self::Thread => value,
            Self::Warp => value.warp_reduce(WARP, join),
            Self::Shuffles => block_reduce(value, join),
            Self::SharedMemory => {
                let values = shared::<f32>(THREADS);
                let mine = values.at(thread());
                mine.store(value);
                barrier();
                for half in (0..THREADS.ilog2()).rev().map(|bit| 1 << bit) {
                    when(thread().lt(half), || mine.store(join(mine.load(), mine.at(half).load())));
                    barrier();
                }
                values.load()
            }
        }
    }
}

type Join = fn(Value<f32>, Value<f32>) -> Value<f32>;

/// A team's row of the input and of the output.
pub struct TeamRow {
    pub x: Pointer<f32>,
    pub out: Pointer<f32>,
    pub width: Value<u32>,
    team: Team,
}

impl TeamRow {
    /// One pass over the row. The members take its columns in turn.
    pub fn for_each(&self, body: impl FnOnce(Value<u32>, Value<f32>)) {
        let size = self.team.size();
        for_range(thread() % size, self.width, size, |column| body(column, self.x.at(column).load()));
    }

    /// One pass, which joins `term` of each element.
    pub fn fold(&self, identity: f32, join: Join, term: impl FnOnce(Value<f32>) -> Value<f32>) -> Value<f32> {
        let mine = variable(identity);
        self.for_each(|_, x| mine.set(join(mine.get(), term(x))));
        self.team.join(mine.get(), join)
    }
}

/// A kernel in which each team has one row.
pub struct ByTeams {
    pub name: &'static str,
    pub team: Team,
    /// It declares a parameter for each input after the first.
    pub body: fn(TeamRow),
}

impl ByTeams {
    /// The inputs are contiguous, and the first is `[rows, width]`.
    pub fn run(&self, gpu: &Gpu, inputs: &[Tensor]) -> Tensor {
        let (x, [rows, width]) = (&inputs[0], inputs[0].dims());
        let out = Tensor::empty(x.shape(), DType::F32, x.device());
        let mut arguments = arguments![x, &out, rows, width].to_vec();
        arguments.extend(inputs[1..].iter().map(Argument::Tensor));
        gpu.launch(self, [rows.div_ceil((THREADS / self.team.size()) as usize), 1, 1], &arguments);
        out
    }
}

impl Kernel for ByTeams {
    fn name(&self) -> String {
        self.name.into()
    }

    fn threads(&self) -> u32 {
        THREADS
    }

    fn body(&self) {
        let (x, out) = (input::<f32>("x"), output::<f32>("out"));
        let [rows, width] = ["rows", "width"].map(parameter::<u32>);
        let row = block(0) * (THREADS / self.team.size()) + thread() / self.team.size();
        return_if(row.ge(rows));
        (self.body)(TeamRow { x: x.at(row * width), out: out.at(row * width), width, team: self.team });
    }
}

/// The least traffic of an op that reads one matrix and writes another.
pub fn gigabytes([rows, width, _]: [usize; 3]) -> (f64, &'static str) {
    (8e-9 * (rows * width) as f64, "GB")
}
