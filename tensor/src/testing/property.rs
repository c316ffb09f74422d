//! Properties as values, so that one suite serves every backend, in tests and from the command line.

use proptest::prelude::*;
use proptest::test_runner::{Config, TestRunner};
use rayon::prelude::*;

use super::seeded;
use crate::Device;

/// Something that must hold on any device.
#[derive(Clone, Copy)]
pub struct Property {
    /// For reports.
    pub name: &'static str,
    /// Tries that many seeded cases. A failure names its cause and the smallest case found.
    pub check: fn(&Device, u32) -> Result<(), String>,
}

/// Defines a constant [`Property`] for each `fn name(device, input in strategy, …) { … }`, and `ALL` of them.
/// A case fails by panicking.
#[macro_export]
macro_rules! properties {
    ($(fn $name:ident($device:ident $(, $input:ident in $strategy:expr)+) $body:block)*) => {
        $(
            #[doc = concat!("The property `", stringify!($name), "`.")]
            #[allow(non_upper_case_globals)]
            pub const $name: $crate::testing::Property = $crate::testing::Property {
                name: stringify!($name),
                check: |$device, cases| {
                    $crate::testing::check_cases(cases, stringify!($($input),+), ($($strategy,)+), |($($input,)+)| $body)
                },
            };
        )*
        /// Every property of this module.
        pub const ALL: &[$crate::testing::Property] = &[$($name),*];
    };
}

/// Runs `test` on seeded inputs, and shrinks one on which it panics. `names` says what the inputs are.
pub fn check_cases<S: Strategy>(
    cases: u32,
    names: &str,
    inputs: S,
    test: impl Fn(S::Value),
) -> Result<(), String> {
    let mut runner = TestRunner::new(Config { max_shrink_iters: 200, ..seeded(cases) });
    let result = runner.run(&inputs, |input| {
        test(input);
        Ok(())
    });
    result.map_err(|failure| format!("{failure}, which are ({names})"))
}

/// Panics unless each property holds on each device.
#[track_caller]
pub fn assert_hold(properties: &[Property], devices: &[Device], cases: u32) {
    // A device has one record of faults, so only different devices work at once.
    let failures_on = |device: &Device| {
        let failure = |property: &Property| {
            (property.check)(device, cases)
                .err()
                .map(|cause| format!("{} on {device}: {cause}", property.name))
        };
        properties.iter().filter_map(failure).collect::<Vec<_>>()
    };
    let failures: Vec<_> = devices.par_iter().flat_map(failures_on).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}
