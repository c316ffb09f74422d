//! Input past a limit, under a cap on memory and processor time.
#![cfg(target_os = "linux")]

use std::process::Output;

use crate::fixtures::Workplace;

/// 256 MiB of data and 20 seconds. Past either, the program dies of a signal.
const CAPS: &str = "ulimit -d 262144; ulimit -t 20";

/// What the command prints, or else the message of its orderly failure.
#[track_caller]
fn capped(place: &Workplace, arguments: &str) -> Result<String, String> {
    let Output { status, stdout, stderr } = place.command_under(CAPS, arguments).output().unwrap();
    let [printed, logged] = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(matches!(status.code(), Some(0..=2)), "nmt {arguments}: {status}, {logged}");
    if status.success() { Ok(printed) } else { Err(logged) }
}

#[test]
fn past_a_limit_the_refusal_is_cheap() {
    let place = Workplace::new();
    place.write("wide.toml", "[model]\nwidth = 1000000");
    place.write("huge.toml", "[model]\nlayers = 64\nwidth = 4096\nfeed_forward = 32768");
    place.write("long.toml", "[data]\nmax_length = 1000000");
    for (arguments, cause) in [
        ("data check /dev/zero", "longer than 1 MiB"),
        ("score --hyp /dev/zero --ref pairs.tsv --threads 1", "longer than 1 MiB"),
        ("translate --model TRAINED --input /dev/zero --threads 1", "longer than 1 MiB"),
        ("translate --model TRAINED --beam 1000000000", "the beam is 1000000000"),
        ("train --train pairs.tsv --out model --threads 1 --config wide.toml", "width is 1000000"),
        ("train --train pairs.tsv --out model --threads 1 --config huge.toml", "number of parameters"),
        ("train --train pairs.tsv --out model --threads 1 --config long.toml", "max_length is 1000000"),
    ] {
        let message = capped(&place, arguments).expect_err(arguments);
        assert!(message.contains(cause), "{message}");
    }
}
