//! Branches and loops on the GPU.

use super::program::{draft, emit, line};
use super::{Value, variable};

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

/// Ends the threads for which `condition` holds. They must not be needed at a later barrier or shuffle.
pub fn return_if(condition: Value<bool>) {
    emit(format_args!("@{} ret", condition.in_register()));
}
