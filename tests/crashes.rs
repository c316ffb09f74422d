//! Training that is killed or runs out of disk, and output that is cut off.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::time::Instant;

use atumpan_nmt::Translator;
use atumpan_nmt::folder::{Folder, Weights};
use atumpan_tensor::{Device, Rng};

use crate::fixtures::{SMALL_RECIPE, Workplace};
use crate::report::records;

const TRAIN: &str = "train --train pairs.tsv --config often.toml --resume --device cpu --threads 1";
const STEPS: usize = 6;

/// A place whose recipe saves at every second step, and where a run that nothing disturbed made `whole`.
fn place_with_a_whole_run() -> Workplace {
    let place = Workplace::new();
    place.write("often.toml", SMALL_RECIPE.replace("valid_pairs = 8", "valid_pairs = 1\nvalidate_every = 2"));
    place.succeeds(&train("whole", STEPS));
    place
}

fn train(out: &str, steps: usize) -> String {
    format!("{TRAIN} --out {out} --max-steps {steps}")
}

/// Whatever weights are in `out` load, and resuming from them ends where the whole run did, with the same metrics.
#[track_caller]
fn assert_recovers(place: &Workplace, out: &str) {
    let [folder, whole] = [out, "whole"].map(|name| Folder::new(&place.path(name)));
    for weights in [Weights::Best, Weights::Last].into_iter().filter(|&weights| folder.file(weights).exists())
    {
        Translator::load_on(folder.path(), weights, &Device::cpu()).unwrap().translate("A dog.").unwrap();
    }
    place.succeeds(&train(out, STEPS));
    for weights in [Weights::Best, Weights::Last] {
        assert!(
            fs::read(folder.file(weights)).unwrap() == fs::read(whole.file(weights)).unwrap(),
            "{weights:?}"
        );
    }
    assert_eq!(records(folder.path(), "validation"), records(whole.path(), "validation"));
    assert!(!has_partial_file(place, out));
    fs::remove_dir_all(folder.path()).unwrap();
}

fn has_partial_file(place: &Workplace, folder: &str) -> bool {
    let mut entries = fs::read_dir(place.path(folder)).into_iter().flatten().flatten();
    entries.any(|entry| entry.path().extension().is_some_and(|kind| kind == "partial"))
}

fn wait_for_a_partial_file(place: &Workplace, folder: &str, child: &mut Child) {
    while !has_partial_file(place, folder) && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
}

#[test]
fn training_survives_a_kill_at_any_moment() {
    let place = place_with_a_whole_run();
    let start = Instant::now();
    place.succeeds(&train("measured", STEPS));
    let (mut length, mut rng) = (start.elapsed(), Rng::with_seed(1));
    let (mut kills, mut in_a_save) = (0, 0);
    while kills < 100 {
        let mut child = place.command(&train("killed", STEPS)).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(length.mul_f64(rng.f64()));
        // Chance alone would seldom hit a save.
        if kills % 2 == 1 {
            wait_for_a_partial_file(&place, "killed", &mut child);
        }
        child.kill().unwrap();
        match child.wait().unwrap().success() {
            true => length = length.mul_f64(0.95),
            false => kills += 1,
        }
        in_a_save += usize::from(has_partial_file(&place, "killed"));
        assert_recovers(&place, "killed");
    }
    println!("{in_a_save} of {kills} kills left a partial file");
}

/// Runs `nmt` where a write fails once a file has this many blocks of 512 bytes, as it does on a full disk.
#[cfg(unix)]
fn fails_for_room(place: &Workplace, blocks: u64, arguments: &str) {
    let output =
        place.command_under(&format!("trap '' XFSZ; ulimit -f {blocks}"), arguments).output().unwrap();
    let logged = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && logged.contains("File too large"), "{logged}");
}

#[cfg(unix)]
#[test]
fn training_survives_a_full_disk_at_any_byte() {
    let (place, mut rng) = (place_with_a_whole_run(), Rng::with_seed(1));
    let blocks = fs::metadata(Folder::new(&place.path("whole")).file(Weights::Last)).unwrap().len() / 512;
    for _ in 0..100 {
        if let saved @ 1.. = rng.usize(..STEPS / 2) {
            place.succeeds(&train("full", 2 * saved));
        }
        // Small limits are as likely as large ones, so that the config and the tokenizer meet them too.
        let room = (blocks as f64 / 2.0).powf(rng.f64()) as u64 - 1;
        fails_for_room(&place, room, &train("full", STEPS));
        assert!(!has_partial_file(&place, "full"));
        assert_recovers(&place, "full");
    }
}

#[test]
fn resuming_with_other_data_or_another_shape_is_refused() {
    let place = place_with_a_whole_run();
    place.fails(&format!("{} --reverse", train("whole", 9)), "pairs are not those of the checkpoint");
    place.fails(&format!("{} --preset small", train("whole", 9)), "feed_forward was 48, and is now 1024");
}

#[cfg(unix)]
#[test]
fn an_output_is_whole_or_as_it_was() {
    let place = Workplace::new();
    place.write("old", "kept\n");
    fails_for_room(&place, 1, "translate --model TRAINED --beam 1 --input pairs.tsv --output old");
    fails_for_room(&place, 1, "data clean pairs.tsv --output old");

    let mut child =
        place.command("translate --model TRAINED --output old").stdin(Stdio::piped()).spawn().unwrap();
    let _keyboard = child.stdin.take();
    wait_for_a_partial_file(&place, ".", &mut child);
    std::process::Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(place.read("old") == b"kept\n" && !has_partial_file(&place, "."));
}

#[test]
fn no_other_name_for_the_input_lets_it_be_overwritten() {
    let place = Workplace::new();
    place.write("text", "A dog.\n");
    fs::hard_link(place.path("text"), place.path("link")).unwrap();
    place.fails("translate --model TRAINED --input text --output link", "this is the input file");
    let file = || File::options().read(true).append(true).open(place.path("text")).unwrap();
    let redirected = place.command("translate --model TRAINED --output text").stdin(file()).output().unwrap();
    let appended = place.command("translate --model TRAINED --input text").stdout(file()).output().unwrap();
    assert_eq!([redirected, appended].map(|output| output.status.code()), [Some(1); 2]);
    assert_eq!(place.read("text"), b"A dog.\n");
}

#[test]
fn an_endless_input_streams_and_a_closed_pipe_ends_it_quietly() {
    let place = Workplace::new();
    let mut command = place.command("translate --model TRAINED --beam 1");
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let feeder =
        std::thread::spawn(move || (0..).take_while(|_| input.write_all(b"The dog.\n").is_ok()).count());
    assert_eq!(BufReader::new(child.stdout.take().unwrap()).lines().take(3).flatten().count(), 3);
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
    // No more was taken in than the pipes and the read-ahead hold.
    assert!(feeder.join().unwrap() < 200_000);
}
