//! Branches and loops on the GPU.

use super::program::{draft, emit, line};
use super::{Scalar, Value, Variable, variable};

fn labels<const N: usize>(names: [&str; N]) -> [String; N] {
    let number = draft(|draft| {
        draft.labels += 1;
        draft.labels
    });
    names.map(|name| format!("{name}_{number}"))
}

fn indented(body: impl FnOnce()) {
    draft(|draft| draft.depth += 1);
    body();
    draft(|draft| draft.depth -= 1);
}

/// `if condition { body }`.
pub fn when(condition: Value<bool>, body: impl FnOnce()) {
    let [end] = labels(["END_IF"]);
    emit(format_args!("@!{} bra {end}", condition.in_register()));
    indented(body);
    line(format_args!("{end}:"));
}

/// `if condition { yes } else { no }`.
pub fn when_else(condition: Value<bool>, yes: impl FnOnce(), no: impl FnOnce()) {
    let [end] = labels(["END_ELSE"]);
    when(condition, || {
        yes();
        emit(format_args!("bra {end}"));
    });
    indented(no);
    line(format_args!("{end}:"));
}

/// `switch (code)`: the values that `body` gives for `cases[code]`. Earlier cases are found sooner, and the last
/// serves any larger code.
pub fn switch<Case: Copy, T: Scalar, const N: usize>(
    code: Value<u32>,
    cases: &[Case],
    body: impl Fn(Case) -> [Value<T>; N],
) -> [Value<T>; N] {
    let ([end], results) = (labels(["END_SWITCH"]), [(); N].map(|()| Variable(Value::unwritten())));
    let run = |case| results.iter().zip(body(case)).for_each(|(result, value)| result.set(value));
    let (&last, others) = cases.split_last().expect("switch: there are no cases");
    for (number, &case) in (0..).zip(others) {
        when(code.eq(number), || {
            run(case);
            emit(format_args!("bra {end}"));
        });
    }
    indented(|| run(last));
    line(format_args!("{end}:"));
    results.map(|result| result.0)
}

/// `while condition() { body }`.
pub fn repeat_while(condition: impl FnOnce() -> Value<bool>, body: impl FnOnce()) {
    let [start, end] = labels(["LOOP", "END_LOOP"]);
    line(format_args!("{start}:"));
    indented(|| {
        emit(format_args!("@!{} bra {end}", condition().in_register()));
        body();
        emit(format_args!("bra {start}"));
    });
    line(format_args!("{end}:"));
}

/// `for (i = start; i < end; i += step) { body(i) }`.
pub fn for_range(
    start: impl Into<Value<u32>>,
    end: impl Into<Value<u32>>,
    step: impl Into<Value<u32>>,
    body: impl FnOnce(Value<u32>),
) {
    let (counter, end, step) = (variable(start), end.into(), step.into());
    repeat_while(
        || counter.0.lt(end),
        || {
            body(counter.get());
            counter.set(counter.0 + step);
        },
    );
}

/// The same loop, `N` rounds at a time, so that their loads can be under way together. `body` gets each `i`
/// with `i < end`.
pub fn for_batches<const N: usize>(
    start: Value<u32>,
    end: Value<u32>,
    step: u32,
    body: impl FnOnce([(Value<u32>, Value<bool>); N]),
) {
    for_range(start, end, N as u32 * step, |first| {
        body(std::array::from_fn(|round| first + round as u32 * step).map(|i| (i, i.lt(end))));
    });
}

/// Ends the threads for which `condition` holds. They must not be needed at a later barrier or shuffle.
pub fn return_if(condition: Value<bool>) {
    emit(format_args!("@{} ret", condition.in_register()));
}
