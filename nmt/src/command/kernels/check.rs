//! `nmt kernels check`.

use std::process::ExitCode;

use atumpan_cuda::Gpu;
use atumpan_cuda::ladder::{self, LADDERS};
use atumpan_nmt::device::DeviceChoice;
use atumpan_nmt::{Error, Result, properties};
use atumpan_tensor::Device;

use crate::compute::Compute;
use crate::output::{log, print};

#[derive(clap::Args)]
pub struct Arguments {
    /// Run only the properties whose names hold this text
    #[arg(default_value = "", hide_default_value = true)]
    filter: String,
    /// How many generated cases each property tries
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = clap::value_parser!(u32).range(1..))]
    cases: u32,
    #[command(flatten)]
    compute: Compute,
}

type Check<'a> = (&'static str, Box<dyn Fn(u32) -> std::result::Result<(), String> + 'a>);

pub fn run(Arguments { filter, cases, compute }: Arguments) -> Result<ExitCode> {
    let device = compute.start_on_a_card(DeviceChoice { unpooled: true, ..compute.choice() })?;
    let checks: Vec<_> = checks(&device).into_iter().filter(|(name, _)| name.contains(&filter)).collect();
    if checks.is_empty() {
        return Err(Error::Invalid(format!("no property's name holds `{filter}`")));
    }
    log(format_args!("{} properties, {cases} cases each, on {device}", checks.len()));
    // A failing case panics again and again while it is shrunk. Only the last message matters.
    std::panic::set_hook(Box::new(|_| {}));
    let mut failures = 0;
    for (name, check) in checks {
        let outcome = check(cases).and(device.synchronize().map_err(|fault| fault.to_string()));
        failures += usize::from(outcome.is_err());
        print(
            outcome.map_or_else(|cause| format!("FAILED  {name}: {cause}"), |()| format!("ok      {name}")),
        )?;
    }
    log(format_args!("{failures} failed"));
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The suite, and on a card the rungs that it can run.
fn checks(device: &Device) -> Vec<Check<'_>> {
    let mut checks: Vec<Check> = Vec::new();
    for property in properties::suite() {
        checks.push((property.name, Box::new(move |cases| (property.check)(device, cases))));
    }
    for ladder in LADDERS {
        for rung in ladder.rungs {
            if Gpu::of(device).is_some_and(|gpu| gpu.target() >= rung.oldest_target) {
                checks.push((rung.name, Box::new(move |cases| ladder::check(ladder, rung, device, cases))));
            }
        }
    }
    checks
}
