//! The training loop: step, validate, save, and know when to stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::checkpoint::{Description, Output, State};
use super::clock::Clock;
use super::data::Data;
use super::opening::{Opening, Plan};
use super::order::Batches;
use super::validation::validate;
use super::{
    Capacities, Event, Job, Learner, Observer, Prepared, Progress, Recipe, RunSettings, Stop, Summary,
};
use crate::report::{Report, Step};
use crate::system::{Network, Shape};
use crate::{Error, Result, Translator};

/// The most work that a crash can cost, when validations are further apart than this.
const SAVE_EVERY: Duration = Duration::from_secs(300);

pub fn train<S: Shape>(job: Job, plan: Plan<S>, observer: &mut Observer) -> Result<Summary> {
    let (started, interrupt) = (job.started, job.interrupt.clone());
    let Opening { data, mut learner, lengths, state, output, unwritten } = Opening::of(job, plan, observer)?;
    let batches =
        Batches::new(&data.train, state.recipe.data.batch, state.recipe.learning.seed, state.cursor);
    learner.capacities = Capacities::serving(batches.bounds());
    let parameters = learner.parameters.named().map(|(_, parameter)| parameter.value().len()).sum::<usize>();
    let learned_parameters = learner.parameters.flat().len();
    let frozen = match parameters - learned_parameters {
        0 => String::new(),
        count => format!(", {count} of them frozen,"),
    };
    let (device, epoch) = (learner.model.device(), batches.per_epoch());
    observer(Event::Note(format!(
        "{parameters} parameters{frozen} on {device}; an epoch is {epoch} batches"
    )));
    let epoch_steps = epoch as f64 / state.recipe.learning.accumulate as f64;
    let budget = state.recipe.run.in_steps(epoch_steps);
    observer(Event::Note(schedule(&state.recipe, &budget, &learner.shape)));
    let translator = Translator::neural(learner.result().0.clone(), data.vocabularies.clone(), lengths)?;
    let clock =
        Clock::new(started, state.recipe.run.max_minutes, state.step, 2 * (parameters + learned_parameters));
    let valid = data.valid.iter().map(|(pair, _)| pair);
    let report =
        Report::open(output.folder.path(), &state.recipe, parameters, state.step, &translator, valid);
    let mut run = Run {
        data: &data,
        batches,
        upcoming: None,
        learner,
        translator,
        state,
        budget,
        epoch_steps,
        output,
        unwritten,
        clock,
        report,
        interrupt,
        observer,
    };
    let stopped_by = run.until_stopped().map_err(|error| match error {
        Error::NotFinite(what) => Error::NotFinite(format!(
            "{what}, so training has stopped; any earlier checkpoint is untouched. Try a lower peak_rate, or clip_norm"
        )),
        other => other,
    });
    if let Some(fault) = run.report.close(run.state.step, stopped_by.as_ref().copied()) {
        (run.observer)(Event::Note(fault));
    }
    Ok(Summary {
        progress: run.progress(),
        parameters,
        learned_parameters,
        best: run.state.history.best,
        stopped_by: stopped_by?,
    })
}

struct Run<'a, 'o, S: Shape> {
    data: &'a Data,
    batches: Batches<'a>,
    /// The next step's batches, and their tokens.
    upcoming: Option<(Prepared, u64)>,
    learner: Learner<S>,
    /// Shares its weights with the learner's result.
    translator: Translator,
    state: State,
    /// The recipe's, with its epochs counted in steps.
    budget: RunSettings,
    epoch_steps: f64,
    output: Output,
    unwritten: Option<Description<S>>,
    clock: Clock,
    report: Report,
    interrupt: Arc<AtomicBool>,
    observer: &'a mut Observer<'o>,
}

impl<S: Shape> Run<'_, '_, S> {
    fn until_stopped(&mut self) -> Result<Stop> {
        let stop = loop {
            // This comes first, since a run that was interrupted just before a validation still owes it.
            if self.state.step.is_multiple_of(self.budget.validate_every) {
                self.validate_and_save(true)?;
            }
            if let Some(stop) = self.reason_to_stop() {
                break stop;
            }
            if self.clock.saved.0.elapsed() > SAVE_EVERY {
                self.save()?;
            }
            self.step()?;
        };
        self.validate_and_save(false)?;
        if self.clock.saved.1 != self.state.step {
            self.save()?;
        }
        Ok(stop)
    }

    fn step(&mut self) -> Result<()> {
        let start = Instant::now();
        let (batches, tokens) = self.upcoming.take().unwrap_or_else(|| self.prepare());
        self.state.cursor = self.batches.cursor;
        self.learner.step(batches);
        // A GPU is still at work on this step.
        self.upcoming = Some(self.prepare());
        self.state.loss = self.learner.loss()?;
        self.state.step += 1;
        self.state.tokens += tokens;
        self.clock.stepping += start.elapsed();
        self.clock.steps += 1;
        self.clock.tokens += tokens;
        let progress = self.progress();
        let learning_rate = self.state.recipe.learning_rate(&self.learner.shape, self.state.step);
        self.report.stepped(Step { progress, learning_rate, tokens, took: start.elapsed() });
        (self.observer)(Event::Step(progress));
        Ok(())
    }

    fn prepare(&mut self) -> (Prepared, u64) {
        let batches: Vec<_> =
            (0..self.state.recipe.learning.accumulate).map(|_| self.batches.next_batch()).collect();
        (
            self.learner.prepare(&batches),
            batches.iter().flatten().map(|example| example.tokens() as u64).sum(),
        )
    }

    /// Does nothing if this step has had its validation. An interruption or the deadline abandons it.
    fn validate_and_save(&mut self, is_regular: bool) -> Result<()> {
        let (start, step) = (Instant::now(), self.state.step);
        if self.state.history.latest.map_or(0, |latest| latest.step) == step {
            return Ok(());
        }
        let should_stop =
            || self.interrupt.load(Ordering::Relaxed) || self.clock.ends_within(self.clock.saving);
        let Some(result) = validate(&self.translator, &self.data.valid, step, should_stop)? else {
            return Ok(());
        };
        self.state.history.add(result, is_regular);
        let is_best = self.state.history.best == Some(result);
        self.report.validated(result, is_best, &self.translator);
        self.save()?;
        self.clock.closing = Some(start.elapsed());
        (self.observer)(Event::Validated { result, is_best });
        Ok(())
    }

    fn save(&mut self) -> Result<()> {
        let start = Instant::now();
        self.report.saving();
        self.output.save(&self.learner, &self.state, self.unwritten.take())?;
        self.clock.saving = start.elapsed();
        self.clock.saved = (Instant::now(), self.state.step);
        Ok(())
    }

    fn reason_to_stop(&self) -> Option<Stop> {
        let (run, step) = (&self.budget, self.state.step);
        let valid_tokens = self.data.valid.iter().map(|(_, example)| example.tokens()).sum();
        let reasons = [
            (self.interrupt.load(Ordering::Relaxed), Stop::Interrupted),
            (run.max_steps.is_some_and(|most| step >= most), Stop::MaxSteps),
            (run.patience > 0 && self.state.history.since_record >= run.patience, Stop::Patience),
            (step > 0 && self.clock.ends_within(self.clock.time_to_finish(valid_tokens)), Stop::MaxMinutes),
        ];
        reasons.into_iter().find_map(|(holds, stop)| holds.then_some(stop))
    }

    fn progress(&self) -> Progress {
        let State { step, tokens, loss, .. } = self.state;
        let tokens_per_second = self.clock.tokens as f64 / self.clock.stepping.as_secs_f64().max(1e-9);
        Progress { steps: step, epochs: step as f64 / self.epoch_steps, tokens, tokens_per_second, loss }
    }
}

fn schedule(recipe: &Recipe, run: &RunSettings, model: &impl Shape) -> String {
    let limits = [
        run.max_steps.map(|steps| format!("at step {steps}")),
        run.max_minutes.map(|minutes| format!("within {minutes} minutes")),
        (run.patience > 0).then(|| format!("after {} validations without progress", run.patience)),
        Some("at Ctrl-C".into()),
    ];
    format!(
        "schedule: the rate rises to {:.2e}{} at step {}, then falls as 1/√step; validation every {} steps; stopping {}",
        recipe.peak_rate(model),
        if recipe.has_relative_rates() { " of each tensor's size" } else { "" },
        recipe.learning.warmup_steps,
        run.validate_every,
        limits.into_iter().flatten().collect::<Vec<_>>().join(", or "),
    )
}
