//! Faults planted in a kernel: the harness catches each at its smallest shape, and passes the mended kernel.

use atumpan_cuda::arguments;
use atumpan_cuda::harness::{Failure, Harness, emulator, typed};
use atumpan_cuda::ptx::*;

const THREADS: u32 = 64;

#[derive(Clone, Copy, PartialEq)]
enum Planted {
    NoBarrier,
    OffByOne,
    NoWait,
    LastTileSkipped,
    WrongValue,
    NotANumber,
    EndlessLoop,
}
use Planted::*;

/// Each block copies a tile of `x` into shared memory, 4 elements to a thread, and writes it out doubled.
fn double(fault: Option<Planted>) -> Program {
    let has = |planted| fault == Some(planted);
    Program::build("double", Target::Sm80, THREADS, || {
        let (x, out, count) = (input::<f32>("x"), output::<f32>("out"), parameter::<u32>("count"));
        let (tile, start) = (shared::<f32>(4 * THREADS), block(0) * (4 * THREADS));
        let (size, first) = ((count - start).min(4 * THREADS), thread() * 4);
        when(first.lt(size), || copy_async(tile.at(first), x.at(start + first), (size - first).min(4) * 4));
        commit_copies();
        if !has(NoWait) {
            wait_for_copies(0);
        }
        if !has(NoBarrier) {
            barrier();
        }
        if has(LastTileSkipped) {
            return_if(block(0).gt(0) & size.lt(4 * THREADS));
        }
        let step = if has(EndlessLoop) { 0 } else { THREADS };
        for_range(thread(), size + u32::from(has(OffByOne)), step, |i| {
            let factor = match fault {
                Some(WrongValue) => i.eq(76).select(2.01f32, 2.0f32),
                Some(NotANumber) => i.eq(40).select(f32::NAN, 2.0f32),
                _ => constant(2.0f32),
            };
            out.at(start + i).store(tile.at(i).load() * factor);
        });
    })
}

fn check(program: &Program) -> Result<(), Failure> {
    Harness::new([("count", 600)]).check(&emulator(), |trial, [count]| {
        let (x, values) = trial.input([count]);
        let out = trial.output([count], |[i]| 2.0 * values[i]);
        trial.launch(program, [count.div_ceil(4 * THREADS as usize), 1, 1], &arguments![&x, &out, count]);
    })
}

/// The fault must be caught at `count`, for a reason that holds each clue. Any PTX line must be quoted rightly.
#[track_caller]
fn assert_caught(fault: Planted, count: usize, clues: &[&str]) {
    let program = double(Some(fault));
    let failure = check(&program).expect_err("the fault is missed");
    assert_eq!(failure.sizes, [("count", count)], "{failure}");
    assert!(clues.iter().all(|clue| failure.reason.contains(clue)), "{failure}");
    if let Some((_, place)) = failure.reason.split_once("at PTX line ") {
        let (number, text) = place.split_once(": ").unwrap();
        assert_eq!(program.text.lines().nth(number.parse::<usize>().unwrap() - 1).unwrap().trim(), text);
    }
}

#[test]
fn the_mended_kernel_passes() {
    check(&double(None)).unwrap();
}

#[test]
fn a_missing_barrier() {
    assert_caught(NoBarrier, 2, &["a race", "thread [1, 0, 0]", "ld.shared"]);
}

#[test]
fn an_off_by_one_bound() {
    assert_caught(OffByOne, 1, &["out of bounds", "thread [1, 0, 0]", "st.global"]);
}

#[test]
fn a_missing_wait() {
    assert_caught(NoWait, 1, &["a missing wait", "thread [0, 0, 0]", "ld.shared"]);
}

#[test]
fn an_unwritten_output() {
    assert_caught(LastTileSkipped, 257, &["element [256] of output 0 is never written"]);
}

#[test]
fn a_wrong_value() {
    assert_caught(WrongValue, 77, &["element [76] of output 0 is"]);
    assert_caught(NotANumber, 41, &["element [40] of output 0 is NaN"]);
}

#[test]
fn a_kernel_that_never_ends() {
    assert_caught(EndlessLoop, 1, &["never ends", "thread [0, 0, 0]", "at PTX line"]);
}

#[test]
fn each_size_is_shrunk_and_nan_never_passes() {
    let program = double(None);
    let outcome =
        Harness::new([("rows", 40), ("columns", 6)]).check(&emulator(), |trial, [rows, columns]| {
            let (x, values) = trial.input([rows, columns]);
            let wanted = |row, column| {
                if row >= 20 && column >= 2 { f32::NAN } else { values[row * columns + column] }
            };
            let out = trial.output([rows, columns], |[row, column]| 2.0 * wanted(row, column));
            trial.launch(&program, [1; 3], &arguments![&x, &out, rows * columns]);
        });
    assert!(outcome.unwrap_err().to_string().starts_with("with rows = 21, columns = 3: element [20, 2]"));
}

#[test]
fn typed_ptx_is_tested_like_built() {
    let retyped = |fault| {
        let built = double(fault);
        check(&Program { shared_bytes: built.shared_bytes, ..typed(&built.text, THREADS).unwrap() })
    };
    retyped(None).unwrap();
    assert_eq!(retyped(Some(NoBarrier)), check(&double(Some(NoBarrier))));
    let misspelt = typed(&double(None).text.replace("bar.sync", "bar.sink"), THREADS).unwrap_err();
    assert!(misspelt.to_string().contains("bar.sink"), "{misspelt}");
}
