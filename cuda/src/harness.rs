//! Tests a new kernel against a reference, on sizes that cross the edges of warps and tiles.
//!
//! ```
//! use atumpan_cuda::harness::{Harness, emulator};
//! use atumpan_cuda::{arguments, ptx::*};
//!
//! let program = Program::build("double", Target::Sm61, 64, || {
//!     let (x, out, count) = (input::<f32>("x"), output::<f32>("out"), parameter::<u32>("count"));
//!     let i = thread_in_grid();
//!     when(i.lt(count), || out.at(i).store(x.at(i).load() * 2.0));
//! });
//! let outcome = Harness::new([("count", 300)]).check(&emulator(), |trial, [count]| {
//!     let (x, values) = trial.input([count]);
//!     let out = trial.output([count], |[i]| 2.0 * values[i]);
//!     // The mistake: this rounds the number of blocks down.
//!     trial.launch(&program, [(count / 64).max(1), 1, 1], &arguments![&x, &out, count]);
//! });
//! assert_eq!(outcome.unwrap_err().to_string(), "with count = 65: element [64] of output 0 is never written");
//! ```

use std::fmt;

use atumpan_emulator::Module;
use atumpan_tensor::{Device, Error, Precision, Rng, Tensor};

use crate::ptx::{Parameter, Program};
use crate::{Argument, Card, Gpu};

/// What an output holds before the kernel runs: a NaN that no arithmetic makes.
const UNWRITTEN: u32 = 0x7fc0_dead;

/// A new emulated A100, which runs PTX for sm_80 and earlier.
pub fn emulator() -> Device {
    let card = Card::typical(80).expect("sm_80 has a typical card");
    Device::new(Gpu::emulated(card, Precision::F32).expect("every card computes in f32"))
}

/// A program from a PTX module with one kernel, for blocks of `threads` threads.
///
/// Its `.u64` and `.b64` parameters take tensors. For an `.extern .shared` array, set `shared_bytes` afterwards.
pub fn typed(ptx: &str, threads: u32) -> Result<Program, Error> {
    let module = Module::parse(ptx).map_err(|fault| Error::Device(fault.to_string()))?;
    let [kernel] = module.kernels() else {
        return Err(Error::Device(format!("expected one kernel, and found {}", module.kernels().len())));
    };
    let parameters = kernel.parameter_types().iter().map(|name| match name.as_str() {
        "u64" | "b64" => Ok(Parameter::Output),
        "u32" | "s32" | "b32" => Ok(Parameter::Number("u32")),
        "f32" => Ok(Parameter::Number("f32")),
        _ => Err(Error::Device(format!("a launch cannot pass a `.{name}`: use `.u64`, `.u32` or `.f32`"))),
    });
    let parameters = parameters.collect::<Result<_, _>>()?;
    Ok(Program { name: kernel.name().into(), text: ptx.into(), threads, shared_bytes: 0, parameters })
}

/// The sizes to test a kernel on, and how close its results must be.
#[derive(Clone, Copy, Debug)]
pub struct Harness<const N: usize> {
    sizes: [(&'static str, usize); N],
    tolerance: f32,
}

impl<const N: usize> Harness<N> {
    /// Each size has a name for messages, and runs from 1 up to the given value.
    #[track_caller]
    pub fn new(sizes: [(&'static str, usize); N]) -> Self {
        assert!(sizes.iter().all(|&(_, most)| most > 0), "harness: a size of {sizes:?} has no values");
        Self { sizes, tolerance: 1e-4 }
    }

    /// Lets a result differ from the reference by this much, absolutely or relatively. The default is 1e-4.
    pub fn tolerance(self, tolerance: f32) -> Self {
        Self { tolerance, ..self }
    }

    /// Calls `test` with the same shapes on every run, small ones first. A shape that fails is shrunk.
    #[track_caller]
    pub fn check(&self, device: &Device, test: impl Fn(&mut Trial, [usize; N])) -> Result<(), Failure> {
        assert!(Gpu::of(device).is_some(), "harness: {device} does not run PTX");
        let run = |shape: [usize; N]| {
            let mut trial = Trial { device, rng: Rng::with_seed(0), outputs: Vec::new() };
            test(&mut trial, shape);
            trial.verdict(self.tolerance).err().map(|reason| (shape, reason))
        };
        let Some(first) = self.shapes().into_iter().find_map(run) else { return Ok(()) };
        let (shape, reason) = shrink(first, run);
        Err(Failure { sizes: self.sizes.iter().map(|&(name, _)| name).zip(shape).collect(), reason })
    }

    /// Shapes in which each size takes each of its [`edges`] at least twice, with chance partners.
    fn shapes(&self) -> Vec<[usize; N]> {
        let mut rng = Rng::with_seed(0);
        let mut edges = self.sizes.map(|(_, most)| edges(most));
        let mut shapes = vec![[1; N], self.sizes.map(|(_, most)| most)];
        for _ in 0..2 {
            edges.iter_mut().for_each(|edges| rng.shuffle(edges));
            let longest = edges.iter().map(Vec::len).max().unwrap_or(0);
            shapes.extend((0..longest).map(|i| edges.each_ref().map(|edges| edges[i % edges.len()])));
        }
        shapes.sort_by_key(|&shape| (shape.iter().product::<usize>(), shape));
        shapes.dedup();
        shapes
    }
}

/// The sizes up to `most` that are at or beside a likely tile size, and a few that are far from any, in order.
fn edges(most: usize) -> Vec<usize> {
    let tiles = (1..=most.ilog2()).map(|power| 1 << power).chain([48, 96, 192]);
    let mut sizes = Vec::from_iter(tiles.flat_map(|tile| tile - 1..=tile + 1).chain([23, 83, 307, most]));
    sizes.retain(|&size| size <= most);
    sizes.sort();
    sizes.dedup();
    sizes
}

/// A shape, and why it fails.
type Failed<const N: usize> = ([usize; N], String);

/// Lowers one size at a time, for as long as one can be lowered and still fail.
fn shrink<const N: usize>(mut failed: Failed<N>, run: impl Fn([usize; N]) -> Option<Failed<N>>) -> Failed<N> {
    loop {
        let before = failed.0;
        for axis in 0..N {
            // Climb the edges to the first that fails, then bisect below it.
            let mut edges = edges(failed.0[axis]).into_iter();
            let mut passed = 0;
            while passed + 1 < failed.0[axis] {
                let mut shape = failed.0;
                shape[axis] = edges.find(|&edge| edge < shape[axis]).unwrap_or(passed.midpoint(shape[axis]));
                match run(shape) {
                    Some(smaller) => failed = smaller,
                    None => passed = shape[axis],
                }
            }
        }
        if failed.0 == before {
            return failed;
        }
    }
}

/// One run of a kernel, on one shape.
pub struct Trial<'a> {
    device: &'a Device,
    rng: Rng,
    /// Each with the values that it should get.
    outputs: Vec<(Tensor, Vec<f32>)>,
}

impl Trial<'_> {
    /// A random f32 tensor, and its values in row-major order. They lie between -2 and 2, and are exact in
    /// bf16 and f16 too.
    pub fn input(&mut self, shape: impl AsRef<[usize]>) -> (Tensor, Vec<f32>) {
        let count = shape.as_ref().iter().product();
        let values = Vec::from_iter((0..count).map(|_| self.rng.i32(-127..=127) as f32 / 64.0));
        (Tensor::new(&values, shape, self.device), values)
    }

    /// An f32 tensor for the kernel to fill. `reference` gives the right value at each index.
    pub fn output<const RANK: usize>(
        &mut self,
        shape: [usize; RANK],
        reference: impl Fn([usize; RANK]) -> f32,
    ) -> Tensor {
        let indices = (0..shape.iter().product()).map(|position| index(position, &shape));
        let expected =
            Vec::from_iter(indices.map(|index| reference(std::array::from_fn(|axis| index[axis]))));
        let out = Tensor::new(&vec![f32::from_bits(UNWRITTEN); expected.len()], shape, self.device);
        self.outputs.push((out.clone(), expected));
        out
    }

    /// Starts a kernel on a grid of blocks. A trial may start several.
    #[track_caller]
    pub fn launch(&self, program: &Program, grid: [usize; 3], arguments: &[Argument]) {
        Gpu::of(self.device).expect("`check` has seen to it").launch_program(program, grid, arguments);
    }

    fn verdict(self, tolerance: f32) -> Result<(), String> {
        self.device.synchronize().map_err(|fault| fault.to_string())?;
        assert!(!self.outputs.is_empty(), "harness: the test has no `output`, so it checks nothing");
        for (number, (out, expected)) in self.outputs.iter().enumerate() {
            let actual = out.to_vec::<f32>().map_err(|fault| fault.to_string())?;
            for (position, (&found, &wanted)) in actual.iter().zip(expected).enumerate() {
                // Every comparison with NaN is false.
                let is_close =
                    wanted.is_finite() && (found - wanted).abs() <= tolerance * wanted.abs().max(1.0);
                if found == wanted || is_close {
                    continue;
                }
                let element = format!("element {:?} of output {number}", index(position, out.shape()));
                return Err(match found.to_bits() {
                    UNWRITTEN => format!("{element} is never written"),
                    _ => format!("{element} is {found}, not {wanted}"),
                });
            }
        }
        Ok(())
    }
}

/// The index of the element at a row-major position.
fn index(position: usize, shape: &[usize]) -> Vec<usize> {
    (0..shape.len())
        .map(|axis| position / shape[axis + 1..].iter().product::<usize>() % shape[axis])
        .collect()
}

/// A shrunk shape on which a kernel fails.
#[derive(Clone, PartialEq, Eq)]
pub struct Failure {
    /// The name and value of each size.
    pub sizes: Vec<(&'static str, usize)>,
    /// The device's fault, which on the emulator names the thread and the PTX line, or the first wrong element.
    pub reason: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let sizes = Vec::from_iter(self.sizes.iter().map(|(name, size)| format!("{name} = {size}")));
        write!(f, "with {}: {}", sizes.join(", "), self.reason)
    }
}

/// The same as `Display`, since this is what `unwrap` and a failing `main` print.
impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Failure {}
