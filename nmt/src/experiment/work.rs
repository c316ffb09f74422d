//! Training, translating and scoring, each only if its result is not yet on the disk.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::Instant;

use atumpan_tensor::Device;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::name_for;
use super::plan::{Row, Training};
use super::scores::Scores;
use super::tables::Table;
use crate::evaluation::best_of_each;
use crate::files::replace;
use crate::folder::{self, Weights};
use crate::posterior::{Goal, Models};
use crate::text::Pair;
use crate::train::{Existing, Job, Summary, spread};
use crate::{Decoding, Error, Result, Translator};

/// A model's [`Record`], in its folder.
const RECORD: &str = "experiment.json";

/// Where an experiment's work is done.
pub struct Workshop<'a> {
    /// The folder for the models, translations, scores and tables.
    pub out: PathBuf,
    /// Where to compute.
    pub device: Device,
    /// Calls [`Job::run`], perhaps with a progress bar. An interrupted job ends the experiment.
    pub train: &'a mut dyn FnMut(Job) -> Result<Summary>,
    /// Hears what is being done.
    pub note: &'a mut dyn FnMut(String),
}

/// What training a model has cost and given so far.
#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    is_finished: bool,
    pub parameters: usize,
    pub steps: u64,
    pub seconds: f64,
    pub valid_bleu: Option<f64>,
}

/// A row's translations.
#[derive(Serialize, Deserialize)]
pub struct Translated {
    /// With the weights that tuning chose.
    pub decoding: Decoding,
    pub seconds: f64,
    /// For each different source.
    pub texts: BTreeMap<String, String>,
}

pub fn is_trained(out: &Path, training: &Training) -> bool {
    read(&training.folder(out).join(RECORD))
        .is_ok_and(|record| record.is_some_and(|record: Record| record.is_finished))
}

impl Workshop<'_> {
    /// A row's scores, if they have been worked out.
    pub(super) fn known(&self, table: &Table, row: &Row) -> Result<Option<Scores>> {
        read(&self.scores_file(table, row))
    }

    pub(super) fn scores(&mut self, table: &Table, row: &Row) -> Result<Scores> {
        let records = row.trainings().map(|training| self.trained(training)).collect::<Result<Vec<_>>>()?;
        let baselines =
            table.baselines(row).map(|other| other.map(|other| self.translated(other)).transpose());
        let baselines = baselines.collect::<Result<Vec<_>>>()?;
        let scores = Scores::of(row, &records, &self.translated(row)?, &baselines)?;
        write(&self.scores_file(table, row), &scores).map(|()| scores)
    }

    fn scores_file(&self, table: &Table, row: &Row) -> PathBuf {
        let baselines = Vec::from_iter(table.baselines(row).map(|other| other.map(Row::name)));
        self.out.join("scores").join(name_for((row.name(), row.merge_references, baselines)) + ".json")
    }

    fn trained(&mut self, training: &Training) -> Result<Record> {
        let (Training { recipe, sets, .. }, folder) = (training, training.folder(&self.out));
        let earlier: Record = read(&folder.join(RECORD))?.unwrap_or_default();
        if earlier.is_finished {
            return Ok(earlier);
        }
        let (started, mut train, mut valid) = (Instant::now(), sets.train.clone(), sets.valid.clone());
        if let Some(drafter) = &training.drafter {
            let drafts = self.drafts(drafter, training)?;
            train.iter_mut().chain(&mut valid).for_each(|pair| pair.source = drafts[&pair.source].clone());
        }
        let existing = if recipe.arch.is_neural() { Existing::Resume } else { Existing::Overwrite };
        let (valid, recipe, device) = (Some(valid), recipe.clone(), Some(self.device.clone()));
        let job = Job { valid, existing, recipe, device, ..Job::new(train, &folder) };
        let (interrupt, summary) = (job.interrupt.clone(), (self.train)(job)?);
        let record = Record {
            // Even after its last step, an interrupted run may owe a validation.
            is_finished: !interrupt.load(Ordering::Relaxed),
            parameters: summary.parameters,
            steps: summary.progress.steps,
            seconds: earlier.seconds + started.elapsed().as_secs_f64(),
            valid_bleu: summary.best.map(|best| best.bleu),
        };
        write(&folder.join(RECORD), &record)?;
        if record.is_finished { Ok(record) } else { Err(Error::Interrupted) }
    }

    /// Greedy translations of the sources that `editor` is trained on. They are kept, since resuming needs the same.
    fn drafts(&mut self, drafter: &Training, editor: &Training) -> Result<BTreeMap<String, String>> {
        self.kept(&editor.name, |this| {
            this.trained(drafter)?;
            (this.note)("drafting a translation of each training source".into());
            let translator = Translator::load_on(drafter.folder(&this.out), Weights::Best, &this.device)?;
            let pairs = editor.sets.train.iter().chain(&editor.sets.valid);
            best_of_each(
                &translator,
                pairs.map(|pair| &pair.source),
                &Decoding { beam: 1, ..Decoding::default() },
            )
        })
    }

    fn translated(&mut self, row: &Row) -> Result<Translated> {
        self.kept(&row.name(), |this| {
            row.trainings().try_for_each(|training| this.trained(training).map(drop))?;
            let (sets, folder) = (&row.first.sets, |training: &Training| training.folder(&this.out));
            let [second, reverse] = [&row.second, &row.reverse].map(|other| other.as_ref().map(folder));
            let models = Models { ensemble: vec![folder(&row.first)], second, reverse, ..Models::default() };
            let mut translator = models.load(&this.device)?;
            if row.reverse.is_some() {
                translator = translator.with_language_model_of(sets.train.iter().map(|pair| &pair.target))?;
            }
            let mut decoding = row.decoding.clone();
            if row.tune_pairs > 0 {
                let reading = row.first.recipe.data.preprocessing();
                let pairs = spread(&sets.valid, row.tune_pairs)
                    .map(|pair| Pair { source: reading.pair(pair).source, ..pair.clone() });
                let tuned = translator.tune(&Vec::from_iter(pairs), &decoding, &Goal::default())?;
                (this.note)(format!(
                    "tuning took BLEU from {:.2} to {:.2} on {} validation pairs",
                    tuned.before, tuned.after, tuned.pairs
                ));
                decoding = tuned.decoding;
            }
            let started = Instant::now();
            let texts = best_of_each(&translator, row.test.iter().map(|pair| &pair.source), &decoding)?;
            Ok(Translated { decoding, seconds: started.elapsed().as_secs_f64(), texts })
        })
    }

    /// The translations with this name: from the disk, or else made and put there.
    fn kept<T: Serialize + DeserializeOwned>(
        &mut self,
        name: &str,
        make: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let path = self.out.join("translations").join(format!("{name}.json"));
        read(&path)?.map_or_else(|| make(self).and_then(|made| write(&path, &made).map(|()| made)), Ok)
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let damaged = |cause| Error::Invalid(format!("{cause}; remove this file, and it is made again"));
    path.exists().then(|| folder::read(path, |text| serde_json::from_str(text).map_err(damaged))).transpose()
}

fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    put(path, &serde_json::to_vec_pretty(value).expect("results are plain data"))
}

/// Replaces a file, and makes its folder if need be.
pub fn put(path: &Path, bytes: &[u8]) -> Result<()> {
    let folder = path.with_file_name("");
    fs::create_dir_all(&folder).map_err(|cause| Error::file(&folder, cause))?;
    replace(path, bytes)
}
