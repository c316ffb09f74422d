//! What a run leaves to be looked at: `report.html`, and the same figures in `metrics.jsonl`.
//!
//! The report only reads the model, and a fault in writing it never stops the run.

mod journal;
mod page;
mod samples;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use journal::{Journal, Record, Steps};
use page::Facts;
use samples::{Gallery, Samples};

use crate::files::replace;
use crate::folder::Folder;
use crate::text::Pair;
use crate::train::{Progress, Recipe, Stop, Validation};
use crate::{Error, Result, Translator};

/// The page's name in a model folder.
pub const PAGE: &str = "report.html";
/// The name of the figures in a model folder.
pub const METRICS: &str = "metrics.jsonl";
/// What the report and the playground both look like.
pub(crate) const STYLE: &str = include_str!("style.css");

const STEPS_IN_A_RECORD: u64 = 10;
/// The most validation pairs that a count-based system is scored on.
const PAIRS_FOR_COUNTED: usize = 100;
/// Between two writings of the page there is this pause, or this many times what the last one took.
const LEAST_PAUSE: Duration = Duration::from_secs(3);
const PAUSE_FOR_COST: u32 = 200;

/// One step of training.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub progress: Progress,
    pub learning_rate: f64,
    /// Those of this step alone.
    pub tokens: u64,
    pub took: Duration,
}

/// Keeps a run's two files current.
pub(crate) struct Report {
    folder: PathBuf,
    facts: Facts,
    journal: Journal,
    samples: Samples,
    gallery: Option<Gallery>,
    /// The steps that are not yet in the journal.
    recent: Vec<Step>,
    /// An old model keeps its report until it is itself replaced.
    spares_old_model: bool,
    next_writing: Option<Instant>,
    /// What kept a validation from having its samples.
    fault: Option<Error>,
}

impl Report {
    /// For a run that has taken `step` steps. What an earlier run recorded up to there is kept.
    pub fn open<'a>(
        folder: &Path,
        recipe: &Recipe,
        parameters: usize,
        step: u64,
        translator: &Translator,
        valid: impl Iterator<Item = &'a Pair>,
    ) -> Self {
        let mut journal = Journal::up_to(step, folder.join(METRICS));
        let device = translator.network().map_or("cpu".into(), |network| network.device().to_string());
        journal.add(Record::Start { step, device });
        let architecture = translator.transformer().map(|model| model.architecture().clone());
        let samples = Samples::choose(valid, translator.vocabularies());
        Self {
            folder: folder.into(),
            gallery: (step > 0).then(|| samples.gallery(translator, step).ok()).flatten().flatten(),
            spares_old_model: step == 0 && !Folder::new(folder).present_files().is_empty(),
            facts: Facts { recipe: recipe.clone(), parameters, architecture },
            journal,
            samples,
            recent: Vec::new(),
            next_writing: None,
            fault: None,
        }
    }

    /// The whole report of the count-based system in `folder`. Returns what [`close`](Self::close) does.
    pub fn of_counted(folder: &Path, recipe: &Recipe, parameters: usize, valid: &[Pair]) -> Option<String> {
        let valid = Vec::from_iter(valid.iter().step_by(valid.len().div_ceil(PAIRS_FOR_COUNTED).max(1)));
        let report = Folder::new(folder).open_counted().and_then(|translator| {
            let mut report = Self::open(folder, recipe, parameters, 0, &translator, valid.iter().copied());
            let translations = samples::translate(&translator, &valid)?;
            report.validated(
                Validation::of(0, &translations, valid.iter().copied(), f64::NAN)?,
                true,
                &translator,
            );
            Ok(Self { spares_old_model: false, ..report })
        });
        report.map_or_else(|fault| Some(not_whole(fault)), |mut report| report.close(0, Ok(Stop::Finished)))
    }

    /// After each step.
    pub fn stepped(&mut self, step: Step) {
        self.recent.push(step);
        if step.progress.steps == 1 || step.progress.steps.is_multiple_of(STEPS_IN_A_RECORD) {
            self.record_steps();
            self.write_if_due();
        }
    }

    /// After each validation, and before its checkpoint, so that a kill cannot leave a gap.
    pub fn validated(&mut self, result: Validation, is_best: bool, translator: &Translator) {
        self.record_steps();
        self.journal.add(Record::Validation { result, is_best });
        let looked = self.samples.gallery(translator, result.step).and_then(|gallery| {
            self.gallery = gallery;
            let attention = self.gallery.as_ref().map(Gallery::alignment);
            Ok(Record::Samples {
                step: result.step,
                samples: self.samples.translated(translator)?,
                attention,
            })
        });
        match looked {
            Ok(record) => self.journal.add(record),
            Err(fault) => self.fault = Some(fault),
        }
    }

    /// Before each checkpoint.
    pub fn saving(&mut self) {
        self.spares_old_model = false;
        self.record_steps();
        _ = self.journal.write();
        self.write_if_due();
    }

    /// When the run has ended, for whatever reason. Returns what kept the report from being whole, if anything.
    pub fn close(&mut self, step: u64, ending: std::result::Result<Stop, &Error>) -> Option<String> {
        self.record_steps();
        let (stopped_by, error) = (ending.ok(), ending.err().map(Error::to_string));
        self.journal.add(Record::Stop { step, stopped_by, error });
        self.write().err().or(self.fault.take()).map(not_whole)
    }

    fn record_steps(&mut self) {
        let recent = std::mem::take(&mut self.recent);
        let Some(&Step { progress, learning_rate, .. }) = recent.last() else { return };
        let seconds = recent.iter().map(|step| step.took).sum::<Duration>().as_secs_f64().max(1e-9);
        let earlier = self.journal.steps().next_back().map_or(0.0, |before| before.seconds);
        self.journal.add(Record::Steps(Steps {
            step: progress.steps,
            tokens: progress.tokens,
            seconds: earlier + seconds,
            loss: recent.iter().map(|step| step.progress.loss).sum::<f64>() / recent.len() as f64,
            learning_rate,
            tokens_per_second: recent.iter().map(|step| step.tokens).sum::<u64>() as f64 / seconds,
        }));
    }

    fn write_if_due(&mut self) {
        let start = Instant::now();
        if !self.spares_old_model && self.next_writing.is_none_or(|due| start >= due) {
            // After a fault the next writing starts over, so only the last one's matters.
            _ = self.write();
            self.next_writing = Some(start + LEAST_PAUSE.max(start.elapsed() * PAUSE_FOR_COST));
        }
    }

    fn write(&mut self) -> Result<()> {
        if self.spares_old_model {
            return Ok(());
        }
        let page = page::Page { facts: &self.facts, journal: &self.journal, gallery: self.gallery.as_ref() };
        let written = replace_our_own(&self.folder.join(PAGE), page::OPENING, &page.to_string());
        self.journal.write().and(written)
    }
}

/// A source from the validation set of the run that made this model, if its metrics are there.
pub fn sample_source(folder: &Path) -> Option<String> {
    let journal = Journal::up_to(u64::MAX, folder.join(METRICS));
    Some(journal.samples().next_back()?.1.last()?.source.clone())
}

fn not_whole(fault: Error) -> String {
    format!("the report is not whole: {fault}")
}

/// Replaces a file, unless it is someone else's. Ours start with `opening`.
fn replace_our_own(path: &Path, opening: &str, text: &str) -> Result<()> {
    let mut start = Vec::new();
    if let Ok(file) = File::open(path) {
        file.take(opening.len() as u64).read_to_end(&mut start).map_err(|cause| Error::file(path, cause))?;
    }
    if !opening.as_bytes().starts_with(&start) {
        return Err(Error::file(path, "training did not write this file, so it is left as it is"));
    }
    replace(path, text.as_bytes())
}
