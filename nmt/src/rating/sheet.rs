//! Making a sheet for raters, and the key that they must not see.

use std::collections::HashSet;
use std::hash::{Hash, Hasher};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{CODE, QUESTIONS, Question};
use crate::error::require;
use crate::text::spreadsheet_cell;
use crate::{Error, Result};

/// Every two systems meet in each sentence, so the sheet grows with the square of their number.
const MAX_SYSTEMS: usize = 10;
/// A spreadsheet's cell holds no more characters.
const MAX_CELL: usize = 32_000;

/// The translations of one system.
#[derive(Clone, Debug)]
pub struct System {
    /// What the results will call it. The sheet does not show it.
    pub name: String,
    /// One for each source.
    pub translations: Vec<String>,
}

/// What raters get, and what is kept from them.
#[derive(Clone, Debug)]
pub struct Sheet {
    /// A CSV file in UTF-8, with the byte-order mark that Excel needs.
    pub csv: Vec<u8>,
    /// Which system made which translation.
    pub key: Key,
}

/// Which system is behind each translation of a sheet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Key {
    pub(super) systems: Vec<String>,
    pub(super) rows: Vec<Row>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Row {
    pub code: String,
    /// The source's line, counted from 1.
    pub line: usize,
    /// The system of translation A, and that of B unless there is only one.
    pub systems: Vec<usize>,
}

impl Sheet {
    /// Draws up to `sentences` different sources. Each gets a row for every two systems, with the two in random
    /// order, and the rows are shuffled.
    pub fn new(sources: &[String], systems: &[System], sentences: usize, seed: u64) -> Result<Self> {
        check(sources, systems, sentences)?;
        // Other texts give other codes, so a sheet cannot be read with the wrong key.
        let mut hasher = rustc_hash::FxHasher::default();
        (seed, sentences, sources).hash(&mut hasher);
        systems.iter().for_each(|system| system.translations.hash(&mut hasher));
        let mut rng = fastrand::Rng::with_seed(hasher.finish());

        let mut seen = HashSet::from([""]);
        let mut lines =
            Vec::from_iter((1..=sources.len()).filter(|line| seen.insert(sources[line - 1].trim())));
        rng.shuffle(&mut lines);
        let meetings = match systems.len() {
            1 => vec![vec![0]],
            count => Vec::from_iter((0..count).flat_map(|b| (0..b).map(move |a| vec![a, b]))),
        };
        let mut rows = Vec::new();
        for &line in lines.iter().take(sentences) {
            rows.extend(meetings.iter().map(|systems| Row {
                code: String::new(),
                line,
                systems: systems.clone(),
            }));
        }
        rng.shuffle(&mut rows);
        // Letters first, so that no spreadsheet takes a code for a number or a date.
        let mark = String::from_iter((0..6).map(|_| rng.lowercase()));
        for (number, row) in (1..).zip(&mut rows) {
            row.code = format!("r{mark}_{number}");
            rng.shuffle(&mut row.systems);
        }
        let key = Key { systems: systems.iter().map(|system| system.name.clone()).collect(), rows };
        Ok(Self { csv: write(&key, sources, systems)?, key })
    }
}

fn check(sources: &[String], systems: &[System], sentences: usize) -> Result<()> {
    require("the number of systems", systems.len(), 1..=MAX_SYSTEMS)?;
    require("the number of sentences", sentences, 1..=1_000_000)?;
    let mut names = HashSet::new();
    let cause = if sources.iter().all(|source| source.trim().is_empty()) {
        "there are no sentences to rate".into()
    } else if let Some(odd) = systems.iter().find(|system| system.translations.len() != sources.len()) {
        format!("{} has {} translations for {} sources", odd.name, odd.translations.len(), sources.len())
    } else if let Some(repeated) = systems.iter().find(|system| !names.insert(&system.name)) {
        format!("{} is given twice", repeated.name)
    } else {
        return Ok(());
    };
    Err(Error::Invalid(cause))
}

fn write(key: &Key, sources: &[String], systems: &[System]) -> Result<Vec<u8>> {
    // Quotes keep a sentence in one cell, whichever separator a spreadsheet looks for.
    let mut table =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).from_writer(Vec::from("\u{feff}"));
    let shown = [CODE, "source", "translation A", "translation B"].into_iter().take(2 + systems.len().min(2));
    let asked =
        key.questions().iter().map(|question| format!("{} ({})", question.name, question.explanation));
    table.write_record(shown.map(String::from).chain(asked)).expect("memory takes any row");
    for Row { code, line, systems: of_row } in &key.rows {
        let translations = of_row.iter().map(|&system| &systems[system].translations[line - 1]);
        let mut cells = Vec::from_iter(
            [code, &sources[line - 1]]
                .into_iter()
                .chain(translations)
                .map(|text| spreadsheet_cell(text.trim())),
        );
        if cells.iter().any(|cell| cell.encode_utf16().count() > MAX_CELL) {
            return Err(Error::Invalid(format!("line {line} is too long for a spreadsheet's cell")));
        }
        cells.resize(cells.len() + key.questions().len(), String::new());
        table.write_record(cells).expect("memory takes any row");
    }
    Ok(table.into_inner().expect("memory takes any row"))
}

impl Key {
    /// The text of a key's file.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a key is plain data") + "\n"
    }

    /// Reads a file that holds [`to_json`](Self::to_json).
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let not_a_key = |cause: &dyn std::fmt::Display| {
            Error::file(&path, format!("this is not the key of a rating sheet ({cause})"))
        };
        let key: Self = serde_json::from_str(&crate::text::read_lines(&path)?.join("\n"))
            .map_err(|cause| not_a_key(&cause))?;
        let is_sound = |row: &Row| match row.systems[..] {
            [only] => only == 0 && key.systems.len() == 1,
            [a, b] => a != b && a.max(b) < key.systems.len(),
            _ => false,
        };
        if !key.rows.iter().all(is_sound) {
            return Err(not_a_key(&"a row names the wrong systems"));
        }
        Ok(key)
    }

    /// How many rows the sheet has.
    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    pub(super) fn questions(&self) -> &'static [Question] {
        &QUESTIONS[..if self.systems.len() == 1 { 1 } else { QUESTIONS.len() }]
    }
}
