//! `report.html` and `metrics.jsonl`.

use std::fs;
use std::path::Path;
use std::sync::atomic::Ordering;

use approx::assert_abs_diff_eq;
use atumpan_nmt::report::{METRICS, PAGE};
use atumpan_nmt::train::{Event, Existing, Job};
use serde_json::Value;

use crate::fixtures::{Workplace, job, run};

fn validating_job(out: &Path, steps: u64) -> Job {
    let mut job = Job { existing: Existing::Resume, ..job(out, steps) };
    (job.recipe.run.validate_every, job.recipe.run.valid_pairs) = (10, 2);
    job
}

fn read(out: &Path, name: &str) -> String {
    fs::read_to_string(out.join(name)).unwrap()
}

/// The records of one kind.
pub fn records(out: &Path, event: &str) -> Vec<Value> {
    let all =
        Vec::from_iter(read(out, METRICS).lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    all.into_iter().filter(|record| record["event"] == event).collect()
}

fn steps(out: &Path, event: &str) -> Vec<u64> {
    records(out, event).iter().map(|record| record["step"].as_u64().unwrap()).collect()
}

#[test]
fn the_report_has_the_figures_of_the_run_while_it_goes_and_when_it_ends() {
    let place = Workplace::new();
    let (out, mut losses) = (&place.path("model"), Vec::new());
    let job = validating_job(out, 20);
    let summary = job.run(&mut |event| match event {
        Event::Step(progress) => losses.push(progress.loss),
        Event::Validated { result, .. } => {
            assert_eq!(records(out, "validation").pop().unwrap()["chrf"], result.chrf);
            assert!(read(out, PAGE).contains(r#"http-equiv="refresh""#));
        }
        Event::Note(_) => {}
    });
    assert_eq!(steps(out, "steps"), [1, 10, 20]);
    let last = records(out, "steps").pop().unwrap();
    assert_abs_diff_eq!(
        last["loss"].as_f64().unwrap(),
        losses[10..].iter().sum::<f64>() / 10.0,
        epsilon = 1e-9
    );
    assert_abs_diff_eq!(last["learning_rate"].as_f64().unwrap(), 0.01 * 20.0 / 30.0, epsilon = 1e-12);
    assert_eq!(last["tokens"], summary.unwrap().progress.tokens);
    let page = read(out, PAGE);
    for part in
        ["Training has ended", "Learning rate", "Reference", "Every head at step 20", "warmup_steps = 30"]
    {
        assert!(page.contains(part), "{part}");
    }
    assert!(!page.contains("refresh") && !page.contains("<script"));
}

#[test]
fn a_resumed_run_keeps_what_led_to_its_checkpoint_and_drops_the_rest() {
    let place = Workplace::new();
    let [whole, resumed] = &["whole", "resumed"].map(|name| place.path(name));
    run(validating_job(whole, 30)).unwrap();
    run(validating_job(resumed, 10)).unwrap();
    // As if the run had gone on to step 30, and had died in the middle of a line, with no other checkpoint.
    fs::write(resumed.join(METRICS), read(whole, METRICS) + r#"{"event":"ste"#).unwrap();
    run(validating_job(resumed, 30)).unwrap();
    assert_eq!((steps(resumed, "start"), steps(resumed, "steps")), (vec![0, 10], vec![1, 10, 20, 30]));
    for event in ["validation", "samples"] {
        assert_eq!(records(resumed, event), records(whole, event));
    }
    assert!(read(resumed, PAGE).contains("Resumed after step 10"));
}

#[test]
fn an_old_models_report_and_a_users_own_file_are_left_alone() {
    let place = Workplace::new();
    let out = &place.path("model");
    run(job(out, 2)).unwrap();
    let before = [PAGE, METRICS].map(|name| read(out, name));
    let stopped = Job { existing: Existing::Overwrite, ..job(out, 2) };
    stopped.interrupt.store(true, Ordering::Relaxed);
    run(stopped).unwrap();
    assert_eq!([PAGE, METRICS].map(|name| read(out, name)), before);

    fs::write(out.join(PAGE), "<p>My lab report</p>").unwrap();
    let (_, events) = run(Job { existing: Existing::Overwrite, ..job(out, 3) }).unwrap();
    assert!(matches!(events.last(), Some(Event::Note(note)) if note.contains("left as it is")));
    assert_eq!((&*read(out, PAGE), steps(out, "validation")), ("<p>My lab report</p>", vec![3]));
}

#[test]
fn a_failed_run_and_a_count_based_system_have_reports_too() {
    let place = Workplace::new();
    let mut exploding = job(&place.path("failed"), 50);
    exploding.recipe.learning.peak_rate = Some(4e9);
    (exploding.recipe.learning.warmup_steps, exploding.recipe.learning.weight_decay) = (1, 100.0);
    run(exploding).unwrap_err();
    assert!(read(&place.path("failed"), PAGE).contains("Training failed: the "));

    place.succeeds("train --arch lookup --train pairs.tsv --valid pairs.tsv --out lookup");
    assert!(records(&place.path("lookup"), "validation")[0]["bleu"].as_f64().unwrap() > 90.0);
    let page = read(&place.path("lookup"), PAGE);
    assert!(page.contains("Sample translations") && !page.contains("<h2>Attention"));
}
