//! Whole runs: resuming, what is kept, and what happens when something goes wrong.

use std::fs;
use std::path::Path;
use std::sync::atomic::Ordering;

use atumpan_nmt::folder::{Folder, Weights};
use atumpan_nmt::system::Arch;
use atumpan_nmt::text::Pair;
use atumpan_nmt::train::{Event, Existing, Job, Stop};
use atumpan_nmt::{Error, Translator};
use tempfile::tempdir;

use crate::fixtures::{job, run};

/// The bytes of the best weights and of the checkpoint.
fn saved(out: &Path) -> [Vec<u8>; 2] {
    [Weights::Best, Weights::Last].map(|weights| fs::read(Folder::new(out).file(weights)).unwrap())
}

fn resumed(job: Job) -> Job {
    Job { existing: Existing::Resume, ..job }
}

pub fn validations(events: &[Event]) -> Vec<u64> {
    let step =
        |event: &Event| if let Event::Validated { result, .. } = event { Some(result.step) } else { None };
    events.iter().filter_map(step).collect()
}

fn notes(events: &[Event], text: &str) -> bool {
    events.iter().any(|event| matches!(event, Event::Note(note) if note.contains(text)))
}

#[test]
fn an_interrupted_run_resumes_to_the_same_bytes() {
    [Arch::Transformer, Arch::Rnn].into_iter().for_each(interrupt_and_resume);
}

fn interrupt_and_resume(arch: Arch) {
    let folder = tempdir().unwrap();
    let job = |name: &str| {
        let mut job = job(&folder.path().join(name), 10);
        (job.recipe.arch, job.recipe.run.validate_every, job.recipe.learning.accumulate) = (arch, 4, 2);
        job
    };
    let (_, events) = run(job("whole")).unwrap();
    assert_eq!(validations(&events), [4, 8, 10]);

    // An epoch is three and a half steps, and a validation is due after step 4.
    for pause in [2, 4, 7] {
        let (name, mut events) = (format!("paused at {pause}"), Vec::new());
        let first = job(&name);
        let interrupt = first.interrupt.clone();
        let summary = first.run(&mut |event| {
            if matches!(event, Event::Step(progress) if progress.steps == pause) {
                interrupt.store(true, Ordering::Relaxed);
            }
            events.push(event);
        });
        assert_eq!(
            summary.map(|summary| (summary.stopped_by, summary.progress.steps)).unwrap(),
            (Stop::Interrupted, pause)
        );
        events.extend(run(resumed(job(&name))).unwrap().1);
        assert_eq!(validations(&events), [4, 8, 10]);
        assert!(saved(&folder.path().join(name)) == saved(&folder.path().join("whole")));
    }
}

#[test]
fn resuming_starts_afresh_or_goes_on_to_a_larger_budget() {
    let out = tempdir().unwrap();
    assert!(notes(&run(resumed(job(out.path(), 2))).unwrap().1, "starts afresh"));
    let (summary, events) = run(resumed(job(out.path(), 5))).unwrap();
    assert!(notes(&events, "resuming after step 2") && notes(&events, "stopping at step 5"));
    assert_eq!(summary.progress.steps, 5);
}

#[test]
fn a_model_is_replaced_only_on_request() {
    let out = tempdir().unwrap();
    run(job(out.path(), 2)).unwrap();
    let before = saved(out.path());
    let refused = |job: Job, cause: &str| {
        let message = run(job).unwrap_err().to_string();
        assert!(message.contains(cause) && saved(out.path()) == before, "{message}");
    };
    refused(job(out.path(), 4), "already holds a model");
    let [mut reseeded, mut shortened, mut impossible] = [(); 3].map(|()| resumed(job(out.path(), 4)));
    reseeded.recipe.learning.seed = 2;
    refused(reseeded, "learning.seed was 1, and is now 2");
    let mut recurrent = resumed(job(out.path(), 4));
    recurrent.recipe.arch = Arch::Rnn;
    refused(recurrent, "arch is transformer, where rnn is needed");
    shortened.train.pop();
    refused(shortened, "not those of the checkpoint");
    (impossible.existing, impossible.recipe.data.max_length) = (Existing::Overwrite, 2);
    refused(impossible, "no training pair");

    run(Job { existing: Existing::Overwrite, ..job(out.path(), 3) }).unwrap();
    assert!(saved(out.path()) != before);
}

#[test]
fn patience_ends_a_run_and_both_the_best_and_the_last_are_kept() {
    let folder = tempdir().unwrap();
    let job = |name: &str, steps| {
        let mut job = job(&folder.path().join(name), steps);
        // Training can only make these targets less likely.
        job.valid.iter_mut().flatten().for_each(|pair| pair.target = "#%&*".into());
        (job.recipe.run.validate_every, job.recipe.run.patience) = (10, 2);
        job
    };
    let (summary, _) = run(job("long", 1000)).unwrap();
    let best = summary.best.unwrap().step;
    assert_eq!((summary.stopped_by, summary.progress.steps), (Stop::Patience, best + 20));
    run(job("short", best)).unwrap();
    let [long, short] = ["long", "short"].map(|name| saved(&folder.path().join(name)));
    assert!(long[0] == short[0] && long[1] != short[1]);
    Translator::load_on(folder.path().join("long"), Weights::Last, &atumpan_tensor::Device::cpu()).unwrap();
}

#[test]
fn a_failed_save_leaves_the_previous_checkpoint() {
    let out = tempdir().unwrap();
    run(job(out.path(), 2)).unwrap();
    let (before, partial) = (saved(out.path()), out.path().join(".last.safetensors.partial"));
    fs::create_dir(&partial).unwrap();
    assert!(matches!(run(resumed(job(out.path(), 4))), Err(Error::File { .. })));
    assert!(saved(out.path()) == before);

    // What a run leaves that is killed in the middle of a save.
    fs::remove_dir(&partial).unwrap();
    fs::write(&partial, &before[1][..1000]).unwrap();
    assert!(notes(&run(resumed(job(out.path(), 4))).unwrap().1, "resuming after step 2"));
}

#[test]
fn a_loss_that_is_not_finite_stops_the_run_and_spares_the_checkpoint() {
    let out = tempdir().unwrap();
    let job = |steps| {
        // Each step multiplies the weights by hundreds, so they overflow within a few.
        let mut job = resumed(job(out.path(), steps));
        (job.recipe.learning.peak_rate, job.recipe.learning.weight_decay) = (Some(100.0), 100.0);
        job
    };
    run(job(1)).unwrap();
    let before = saved(out.path());
    let message = run(job(100)).unwrap_err().to_string();
    assert!(message.starts_with("the loss is") && message.contains("training has stopped"), "{message}");
    assert!(saved(out.path()) == before);
}

#[test]
fn a_very_long_pair_is_left_out_of_training_and_validation() {
    let out = tempdir().unwrap();
    let mut job = job(out.path(), 2);
    let long = Pair { source: "the child ".repeat(50_000), target: "abofra no".into() };
    job.train.push(long.clone());
    job.valid.as_mut().unwrap().push(long);
    let (summary, events) = run(job).unwrap();
    assert!(notes(&events, "1 training pairs have more") && notes(&events, "1 validation pairs have more"));
    assert!(summary.best.is_some());
}
