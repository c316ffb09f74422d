//! Runs a training job in a terminal: a progress bar, a log, and a Ctrl-C that saves.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use atumpan_nmt::Result;
use atumpan_nmt::report::PAGE;
use atumpan_nmt::train::{Event, Job, Stop, Summary, Validation};
use indicatif::{ProgressBar, ProgressStyle};

use crate::output::{INTERRUPTED, log, tidy_up_on_signal, training};

/// Where there is no terminal to draw a bar on, progress is logged this often.
const LOG_EVERY: Duration = Duration::from_secs(30);
const BAR_LENGTH: u64 = 1000;

/// `also` hears of each event too.
pub fn run_job(also: &mut dyn FnMut(&Event), job: Job) -> Result<Summary> {
    // A count-based system has nothing to save half-way.
    *training() = job.recipe.arch.is_neural().then(|| job.interrupt.clone());
    tidy_up_on_signal();
    let (budget, started, out) = (job.recipe.run.clone(), job.started, job.out.clone());
    let has_budget = budget.max_steps.or(budget.max_epochs).is_some() || budget.max_minutes.is_some();
    let template = if has_budget {
        "{elapsed_precise} {bar:24} {wide_msg}"
    } else {
        "{elapsed_precise} {spinner} {wide_msg}"
    };
    let bar = ProgressBar::new(BAR_LENGTH)
        .with_style(ProgressStyle::with_template(template).expect("the template is valid"));
    let mut logged = Instant::now();
    let mut page = Some(out.join(PAGE));
    let mut show = |event| match event {
        Event::Note(note) => bar.suspend(|| log(note)),
        Event::Validated { result, is_best } => {
            bar.suspend(|| {
                log(format_args!("validation {}{}", describe(&result), if is_best { " (best)" } else { "" }))
            });
        }
        Event::Step(progress) => {
            if let Some(page) = page.take() {
                bar.suspend(|| log(format_args!("to watch the run, open {}", page.display())));
            }
            let of_steps = budget.max_steps.map_or(0.0, |most| progress.steps as f64 / most as f64);
            let of_epochs = budget.max_epochs.map_or(0.0, |most| progress.epochs / most as f64);
            let of_time =
                budget.max_minutes.map_or(0.0, |most| started.elapsed().as_secs_f64() / 60.0 / most);
            let line = format!(
                "step {}: loss {:.3}, {:.0} tokens/s",
                progress.steps, progress.loss, progress.tokens_per_second
            );
            if bar.is_hidden() && logged.elapsed() > LOG_EVERY {
                log(&line);
                logged = Instant::now();
            }
            bar.set_message(line);
            bar.set_position((of_steps.max(of_epochs).max(of_time) * BAR_LENGTH as f64) as u64);
        }
    };
    let summary = job.run(&mut |event| {
        also(&event);
        show(event);
    });
    *training() = None;
    bar.finish_and_clear();
    summary.inspect(|summary| log(farewell(summary, &out.display().to_string())))
}

pub fn exit_code(summary: &Summary) -> ExitCode {
    if summary.stopped_by == Stop::Interrupted { INTERRUPTED.into() } else { ExitCode::SUCCESS }
}

fn describe(Validation { step, bleu, chrf, loss }: &Validation) -> String {
    format!("at step {step}: BLEU {bleu:.2}, chrF {chrf:.2}, loss {loss:.3}")
}

fn farewell(summary: &Summary, out: &str) -> String {
    let steps = summary.progress.steps;
    let reason = match summary.stopped_by {
        Stop::Finished => return format!("{out} holds the system"),
        Stop::Interrupted if steps == 0 => return "interrupted before the first step".into(),
        Stop::Interrupted => "it was interrupted; --resume goes on from here",
        Stop::MaxSteps => "that was the last one asked for",
        Stop::MaxMinutes => "time is up",
        Stop::Patience => "validation has stopped improving",
    };
    let kept = summary.best.map_or("the newest weights, not validated".into(), |best| {
        format!("the weights {}", describe(&best))
    });
    format!("stopped after step {steps}: {reason}\n{out} holds {kept}")
}
