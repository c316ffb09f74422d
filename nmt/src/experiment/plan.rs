//! From a row's settings to the models and the decoding that it needs.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::grid::{Layer, changed};
use super::name_for;
use super::sets::Sets;
use crate::data::Split;
use crate::system::Arch;
use crate::text::{Pair, Stage};
use crate::train::{Recipe, fingerprint};
use crate::{Decoding, Error, Result};

/// All that `base` and an option can set.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    corpus: Sets,
    /// A built-in recipe or a file, and the changes to it.
    config: Option<PathBuf>,
    recipe: Layer,
    /// Changes to the default [`Decoding`].
    decoding: Layer,
    cascade: Option<Via>,
    /// How the settings of a cascade's second model differ from the first's.
    second: Layer,
    /// Score with the model of the other direction, and a language model of the training targets.
    bayes: bool,
    /// Tune the decoding's weights on this many validation pairs.
    tune_pairs: usize,
    /// Make one test line of the pairs that share a source, with all their targets as references.
    merge_references: bool,
}

/// What a cascade's v is.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Via {
    /// The target in plain ASCII letters.
    Plain,
    /// The usual model's translation, which the second model learns to edit.
    Draft,
}

/// A model to train.
#[derive(Clone)]
pub struct Training {
    pub name: String,
    pub recipe: Recipe,
    pub sets: Rc<Split>,
    /// The model whose translations stand in for the sources, if any.
    pub drafter: Option<Box<Training>>,
}

impl Training {
    pub fn folder(&self, out: &Path) -> PathBuf {
        out.join("models").join(&self.name)
    }
}

/// A line of a table.
pub struct Row {
    pub labels: Vec<String>,
    pub first: Training,
    pub second: Option<Training>,
    pub reverse: Option<Training>,
    pub decoding: Decoding,
    pub tune_pairs: usize,
    pub merge_references: bool,
    /// The test pairs, as its models read and write.
    pub test: Vec<Pair>,
}

impl Row {
    pub fn trainings(&self) -> impl Iterator<Item = &Training> {
        [&self.first].into_iter().chain(&self.second).chain(&self.reverse)
    }

    /// The name of its translations.
    pub fn name(&self) -> String {
        let others = [&self.second, &self.reverse].map(|other| other.as_ref().map(|training| &training.name));
        name_for((&self.first.name, others, &self.decoding, self.tune_pairs, fingerprint(&[&self.test])))
    }
}

/// Reads each corpus once for all the rows that have it.
pub struct Planner<'a> {
    file: &'a Path,
    data: &'a Path,
    note: &'a mut dyn FnMut(String),
    noted: HashSet<String>,
    /// With the fingerprint of the training and validation pairs.
    corpora: HashMap<Sets, (Rc<Split>, u32)>,
}

impl<'a> Planner<'a> {
    pub fn new(file: &'a Path, data: &'a Path, note: &'a mut dyn FnMut(String)) -> Self {
        Self { file, data, note, noted: HashSet::new(), corpora: HashMap::new() }
    }

    pub fn row(&mut self, labels: Vec<String>, layer: &Layer) -> Result<Row> {
        let settings = changed(&Settings::default(), layer)?;
        let Settings { cascade, bayes, tune_pairs, merge_references, .. } = settings;
        let decoding = changed(&Decoding::default(), &settings.decoding)?;
        decoding.check()?;

        let stage = |stage| (cascade == Some(Via::Plain)).then_some(stage);
        let first = self.training(&settings, stage(Stage::Plain), None)?;
        let drafter = (cascade == Some(Via::Draft)).then(|| first.clone().into());
        let second = cascade
            .map(|_| self.training(&changed(&settings, &settings.second)?, stage(Stage::Restore), drafter));
        let mut reversed = settings.clone();
        reversed.corpus.reverse ^= true;
        let reverse = bayes.then(|| self.training(&reversed, None, None));
        let (second, reverse) = (second.transpose()?, reverse.transpose()?);
        let is_plain = cascade.is_none() && !bayes && tune_pairs == 0 && decoding.suits_any_system();
        if !first.recipe.arch.is_neural() && !is_plain {
            return Err(Error::Invalid(
                "a count-based system has only a plain beam search, with no tuning".into(),
            ));
        }

        let [reading, writing] =
            [&first, second.as_ref().unwrap_or(&first)].map(|model| model.recipe.data.preprocessing());
        let as_seen =
            |pair: &Pair| Pair { target: writing.target(&pair.target).into(), ..reading.pair(pair) };
        let test = first.sets.test.iter().map(as_seen).collect();
        Ok(Row { labels, first, second, reverse, decoding, tune_pairs, merge_references, test })
    }

    fn training(
        &mut self,
        settings: &Settings,
        stage: Option<Stage>,
        drafter: Option<Box<Training>>,
    ) -> Result<Training> {
        let config = settings.config.clone().unwrap_or("default".into());
        let beside = self.file.with_file_name("").join(&config);
        let mut recipe =
            changed(&Recipe::load(if beside.is_file() { beside } else { config })?, &settings.recipe)?;
        recipe.data.stage = stage.or(recipe.data.stage);
        let recipe = without_unused(recipe);
        recipe.check()?;

        if !self.corpora.contains_key(&settings.corpus) {
            let mut note_once = |text: String| {
                if self.noted.insert(text.clone()) {
                    (self.note)(text);
                }
            };
            let sets = settings.corpus.read(self.data, &mut note_once)?;
            let fingerprint = fingerprint(&[&sets.train, &sets.valid]);
            self.corpora.insert(settings.corpus.clone(), (sets.into(), fingerprint));
        }
        let (sets, fingerprint) = self.corpora[&settings.corpus].clone();
        let name = name_for((&recipe, fingerprint, drafter.as_ref().map(|drafter| &drafter.name)));
        Ok(Training { name: format!("{}-{name}", recipe.arch), recipe, sets, drafter })
    }
}

/// Resets what this kind of system never reads, so that changing it does not train the same model again.
fn without_unused(recipe: Recipe) -> Recipe {
    let usual = Recipe::default();
    match recipe.arch {
        Arch::Transformer => Recipe { rnn: usual.rnn, ..recipe },
        Arch::Rnn => Recipe { model: usual.model, ..recipe },
        _ => {
            Recipe { model: usual.model, rnn: usual.rnn, learning: usual.learning, run: usual.run, ..recipe }
        }
    }
}
