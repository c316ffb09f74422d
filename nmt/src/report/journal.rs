//! `metrics.jsonl`: one JSON object a line. It is also all that a resumed run's report remembers.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::replace_our_own;
use super::samples::Sample;
use crate::inspect::AttentionMap;
use crate::train::{Stop, Validation};
use crate::{Error, Result};

const OPENING: &str = r#"{"event":"start","step":"#;

#[derive(Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Record {
    Start {
        step: u64,
        device: String,
    },
    Steps(Steps),
    Validation {
        #[serde(flatten)]
        result: Validation,
        is_best: bool,
    },
    Samples {
        step: u64,
        samples: Vec<Sample>,
        attention: Option<AttentionMap>,
    },
    Stop {
        step: u64,
        stopped_by: Option<Stop>,
        error: Option<String>,
    },
}

/// The steps since the last such record. `step`, `tokens` and `seconds` count from the start of training.
#[derive(Serialize, Deserialize)]
pub struct Steps {
    pub step: u64,
    pub tokens: u64,
    pub seconds: f64,
    pub loss: f64,
    pub learning_rate: f64,
    pub tokens_per_second: f64,
}

impl Record {
    fn step(&self) -> u64 {
        match *self {
            Self::Start { step, .. } | Self::Samples { step, .. } | Self::Stop { step, .. } => step,
            Self::Steps(Steps { step, .. }) | Self::Validation { result: Validation { step, .. }, .. } => {
                step
            }
        }
    }
}

pub struct Journal {
    path: PathBuf,
    pub records: Vec<Record>,
    /// How many of them the file holds. With `None` it may hold anything.
    written: Option<usize>,
}

impl Journal {
    /// What the file says of the first `step` steps. Later ones died with their run, and so did a torn line.
    pub fn up_to(step: u64, path: PathBuf) -> Self {
        let bytes = if step > 0 { fs::read(&path).unwrap_or_default() } else { Vec::new() };
        let records = bytes.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice::<Record>);
        Self { records: records.filter(|record| record.step() <= step).collect(), path, written: None }
    }

    pub fn add(&mut self, record: Record) {
        // A run that died between a validation and its checkpoint validates that step again.
        if let Record::Validation { result, .. } = &record {
            let is_stale = |old: &Record| {
                matches!(old, Record::Validation { .. } | Record::Samples { .. }) && old.step() == result.step
            };
            if self.records.extract_if(.., |old| is_stale(old)).count() > 0 {
                self.written = None;
            }
        }
        self.records.push(record);
    }

    /// Appends what is new. The first time, and after a fault, it writes the whole file.
    pub fn write(&mut self) -> Result<()> {
        let line = |record| serde_json::to_string(record).expect("a record is plain data") + "\n";
        let written = self.written.take();
        let lines: String = self.records[written.unwrap_or(0)..].iter().map(line).collect();
        if written.is_some() {
            let file = File::options().append(true).open(&self.path);
            let appended = file.and_then(|mut file| file.write_all(lines.as_bytes()));
            appended.map_err(|cause| Error::file(&self.path, cause))?;
        } else {
            replace_our_own(&self.path, OPENING, &lines)?;
        }
        self.written = Some(self.records.len());
        Ok(())
    }

    pub fn steps(&self) -> impl DoubleEndedIterator<Item = &Steps> {
        self.records
            .iter()
            .filter_map(|record| if let Record::Steps(steps) = record { Some(steps) } else { None })
    }

    /// Each with whether it was the best so far.
    pub fn validations(&self) -> impl DoubleEndedIterator<Item = (&Validation, bool)> {
        self.records.iter().filter_map(|record| match record {
            Record::Validation { result, is_best } => Some((result, *is_best)),
            _ => None,
        })
    }

    pub fn samples(&self) -> impl DoubleEndedIterator<Item = (u64, &[Sample], Option<&AttentionMap>)> {
        self.records.iter().filter_map(|record| match record {
            Record::Samples { step, samples, attention } => Some((*step, &samples[..], attention.as_ref())),
            _ => None,
        })
    }
}
