//! Where a thread is, and how threads work together.

use super::program::{draft, emit};
use super::{Arithmetic, Value, instruction, shared};

/// The threads of a warp, which run in step.
pub const WARP: u32 = 32;
const ALL_LANES: &str = "0xffffffff";

fn special(name: &str, axis: usize) -> Value<u32> {
    instruction("mov.u32", &[&format_args!("%{name}.{}", ["x", "y", "z"][axis])])
}

/// The thread's place in its block: `threadIdx.x`.
pub fn thread() -> Value<u32> {
    special("tid", 0)
}

/// The thread's place in its warp.
pub fn lane() -> Value<u32> {
    thread() % WARP
}

/// The warp's place in its block.
pub fn warp() -> Value<u32> {
    thread() / WARP
}

/// The block's place along axis 0, 1 or 2 of the grid: `blockIdx`.
pub fn block(axis: usize) -> Value<u32> {
    special("ctaid", axis)
}

/// The thread's place along the grid's first axis: `blockIdx.x * blockDim.x + threadIdx.x`.
pub fn thread_in_grid() -> Value<u32> {
    block(0).mul_add(draft(|draft| draft.threads), thread())
}

/// The size of the grid along an axis: `gridDim`.
pub fn blocks(axis: usize) -> Value<u32> {
    special("nctaid", axis)
}

/// Waits for every thread of the block, and sees what they have written: `__syncthreads()`.
pub fn barrier() {
    emit("bar.sync 0");
}

/// The same, for the threads of the warp: `__syncwarp()`.
pub fn warp_barrier() {
    emit(format_args!("bar.warp.sync {ALL_LANES}"));
}

/// Every thread of the warp must reach these together. They move 32-bit values.
impl<T: Arithmetic> Value<T> {
    /// The value of another lane.
    pub fn of_lane(self, lane: impl Into<Value<u32>>) -> Self {
        instruction("shfl.sync.idx.b32", &[&self.in_register(), &lane.into(), &31, &ALL_LANES])
    }

    /// The value of the lane whose number differs from this one's in the bits of `mask`. A 64-bit value moves
    /// in two halves.
    pub fn of_partner(self, mask: u32) -> Self {
        if size_of::<T>() == 8 {
            let [low, high] = [(); 2].map(|()| Value::<u32>::unwritten());
            emit(format_args!("mov.b64 {{{low}, {high}}}, {}", self.in_register()));
            return Value::from_halves(low.of_partner(mask), high.of_partner(mask)).bits_as();
        }
        instruction("shfl.sync.bfly.b32", &[&self.in_register(), &mask, &31, &ALL_LANES])
    }

    /// Joins the values in each group of `lanes` neighbours, a power of two. Each of them gets the result.
    pub fn warp_reduce(self, lanes: u32, join: impl Fn(Self, Self) -> Self) -> Self {
        (0..lanes.ilog2()).fold(self, |partial, bit| join(partial, partial.of_partner(1 << bit)))
    }
}

impl Value<bool> {
    /// One bit for each lane of the warp, set where this holds.
    pub fn ballot(self) -> Value<u32> {
        instruction("vote.sync.ballot.b32", &[&self.in_register(), &ALL_LANES])
    }
}

/// Joins the values of all the block's threads, in a fixed order. Each of them gets the result.
pub fn block_reduce<T: Arithmetic>(
    value: Value<T>,
    join: impl Fn(Value<T>, Value<T>) -> Value<T>,
) -> Value<T> {
    let warps = draft(|draft| draft.threads) / WARP;
    assert!(warps.is_power_of_two(), "block_reduce: {warps} warps are not a power of two");
    let partials = shared::<T>(warps);
    partials.at(warp()).store_if(lane().eq(0), value.warp_reduce(WARP, &join));
    barrier();
    let total = partials.at(lane() % warps).load().warp_reduce(warps, &join);
    // In a loop, the next round must not overwrite what a slower warp has yet to read.
    barrier();
    total
}
