//! Input past a limit, and damaged model folders, under a cap on memory and processor time.
#![cfg(target_os = "linux")]

use std::fs;
use std::process::Output;

use atumpan_nmt::folder::Folder;
use atumpan_tensor::Rng;

use crate::fixtures::{TRAINED, Workplace};

/// 256 MiB of data and 20 seconds. Past either, the program dies of a signal.
const CAPS: &str = "ulimit -d 262144; ulimit -t 20";
const ON_ONE_THREAD: &str = "--device cpu --threads 1";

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

/// Cuts the file short, changes a byte or a digit, or makes a number huge. Headers are at the start, so half
/// of the places are there.
fn damage(bytes: &mut Vec<u8>, rng: &mut Rng) -> String {
    let reach = if rng.bool() { bytes.len() } else { bytes.len().min(2000) };
    let at = rng.usize(..reach);
    let digit = (at..bytes.len()).find(|&at| bytes[at].is_ascii_digit()).unwrap_or(at);
    let kind = rng.choice(["cut", "bit", "removal", "digit", "huge number"]).unwrap();
    match kind {
        "cut" => bytes.truncate(at),
        "bit" => bytes[at] ^= 1 << rng.u8(..8),
        "removal" => _ = bytes.remove(at),
        "digit" => bytes[digit] = rng.u8(b'0'..=b'9'),
        _ => _ = bytes.splice(digit..digit, b"9".repeat(rng.usize(1..12))),
    }
    format!("{kind} at {at}")
}

/// `PROPTEST_CASES` makes a longer search of this.
#[test]
fn a_damaged_folder_gives_an_error_or_the_same_translation() {
    let place = Workplace::new();
    place.write("input", "The small child sees a dog.\nTwo kings sleep under the tree, ɛ!\n");
    let files = Folder::new(&TRAINED).present_files();
    let copy_of = |file: &std::path::Path| place.path("model").join(file.file_name().unwrap());
    fs::create_dir(place.path("model")).unwrap();
    files.iter().for_each(|file| _ = fs::copy(file, copy_of(file)).unwrap());
    let translate = |weights: &str| {
        capped(
            &place,
            &format!("translate --model model --input input --json --weights {weights} {ON_ONE_THREAD}"),
        )
    };
    let expected = ["best", "last"].map(|weights| (weights, translate(weights).unwrap()));

    let (mut rng, mut refused) = (Rng::with_seed(1), 0);
    let cases = std::env::var("PROPTEST_CASES").map_or(200, |cases| cases.parse().unwrap());
    for _ in 0..cases {
        let file = rng.choice(&files).unwrap();
        let mut bytes = fs::read(file).unwrap();
        let change = damage(&mut bytes, &mut rng);
        fs::write(copy_of(file), bytes).unwrap();
        let (weights, translation) = &expected[usize::from(file.ends_with("last.safetensors"))];
        match translate(weights) {
            Ok(printed) => assert_eq!(&printed, translation, "{}: {change}", file.display()),
            Err(_) => refused += 1,
        }
        fs::copy(file, copy_of(file)).unwrap();
    }
    assert!(refused > cases / 2);
}
