//! `nmt train --profile`.

use std::time::Duration;

use atumpan_nmt::train::Event;
use atumpan_tensor::Device;
use atumpan_tensor::profile::{Profile, Times};

use crate::output::log;

/// The ops of the training steps, without those of setting up and of validation.
#[derive(Default)]
pub struct StepProfile {
    profile: Option<Profile>,
    times: Times,
    steps: u32,
}

impl StepProfile {
    /// The device to train on, and its profile, which is empty unless it `is_wanted`.
    pub fn wrapping(device: Device, is_wanted: bool) -> (Device, Self) {
        if !is_wanted {
            return (device, Self::default());
        }
        let (device, profile) = device.profiled();
        (device, Self { profile: Some(profile), ..Self::default() })
    }

    pub fn hear(&mut self, event: &Event) {
        let since_last_event = self.profile.iter().flat_map(Profile::take).collect::<Times>();
        if let Event::Step(_) = event {
            self.steps += 1;
            for (op, (calls, time)) in since_last_event {
                let total = self.times.entry(op).or_default();
                *total = (total.0 + calls, total.1 + time);
            }
        }
    }

    /// The slowest op comes first.
    pub fn log(&self) {
        let mut rows = Vec::from_iter(&self.times);
        rows.sort_by_key(|(_, (_, time))| std::cmp::Reverse(*time));
        let total: Duration = rows.iter().map(|(_, (_, time))| *time).sum();
        if !rows.is_empty() {
            log(format_args!(
                "{:20} {:>7} {:>9} {:>6}   (for one step; threads that work side by side add up)",
                "op", "calls", "ms", "share"
            ));
        }
        for (op, &(calls, time)) in rows {
            let (calls, milliseconds) =
                (calls / u64::from(self.steps), (time / self.steps).as_secs_f64() * 1e3);
            log(format_args!(
                "{op:20} {calls:7} {milliseconds:9.2} {:5.1}%",
                100.0 * time.div_duration_f64(total)
            ));
        }
    }
}
