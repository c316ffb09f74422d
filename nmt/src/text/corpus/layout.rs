//! What a user can say about a file, and finding the kind of file when they have not.

use std::collections::HashMap;
use std::path::Path;

use super::fields::{self, Field};
use super::title;
use crate::{Error, Result};

/// The lines that decide what kind of file it is.
const SAMPLE: usize = 1000;

/// How a corpus is laid out. Whatever is left as `None` is found from the file.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// The source and the target, each by its name or by its number from 1.
    pub columns: Option<[String; 2]>,
    /// The kind of file.
    pub format: Option<Format>,
    /// Whether the first row names the columns.
    pub header: Option<bool>,
    /// What double quotes mean.
    pub quotes: Option<Quotes>,
    /// The lines at the top that are no part of the corpus.
    pub skip_lines: usize,
}

/// A kind of file that holds both sides of a corpus.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Tabs between the columns
    Tsv,
    /// Commas between the columns
    Csv,
    /// Semicolons between the columns
    Semicolons,
    /// A JSON object on each line
    Jsonl,
}

/// What double quotes mean in a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Quotes {
    /// They wrap fields, and are doubled inside them
    Csv,
    /// They are part of the sentences
    Text,
}

impl Format {
    /// What stands between the columns of a table.
    pub(super) fn separator(self) -> Option<char> {
        match self {
            Self::Tsv => Some('\t'),
            Self::Csv => Some(','),
            Self::Semicolons => Some(';'),
            Self::Jsonl => None,
        }
    }

    /// The content decides, since a spreadsheet saves tabs as `.txt` and semicolons as `.csv`.
    pub(super) fn detect(path: &Path, lines: &[String]) -> Result<Self> {
        let sample = sample(lines);
        let most = |count: usize| 2 * count > sample.len();
        let count = |test: fn(&str) -> bool| sample.iter().filter(|line| test(line)).count();
        let opening: String =
            sample.iter().flat_map(|line| line.trim().chars()).filter(|&c| c != ' ').take(3).collect();
        if opening.starts_with("[{\"") {
            let cause = "this is one JSON array; put each object on a line of its own, as `jq -c '.[]'` does";
            return Err(Error::file(path, cause));
        }
        if opening.starts_with("{\"") || most(count(|line| line.trim_start().starts_with("{\""))) {
            return Ok(Self::Jsonl);
        }
        // Sentences are full of commas, but have few tabs.
        let tabs = count(has_bare_tab);
        if most(tabs) {
            return Ok(Self::Tsv);
        }
        // Where both fit as many lines, the wrong one shows itself by cutting quoted cells open.
        let [commas, semicolons] = [',', ';'].map(|separator| {
            let is_sound = |line: &&&str| !fields::split(line, separator).iter().any(Field::is_stray);
            (usual_width(lines, separator).1, sample.iter().filter(is_sound).count())
        });
        match commas.max(semicolons).0 {
            best if best <= tabs => Ok(Self::Tsv),
            best if !most(best + title::MOST_ROWS) => Err(Error::file(
                path,
                "no tab, comma or semicolon parts most of its lines alike; if it is one side of a corpus, give \
                 the other file after it, and if it is CSV, put quotes around sentences that have commas",
            )),
            _ if commas == semicolons => Err(Error::file(
                path,
                "either commas or semicolons could part the columns; pass --format csv or --format semicolons",
            )),
            _ => Ok(if commas > semicolons { Self::Csv } else { Self::Semicolons }),
        }
    }
}

/// Whether the line has a tab that is not inside a quoted cell of a CSV row.
fn has_bare_tab(line: &str) -> bool {
    let fits_csv = |field: &Field| !matches!(field, Field::Bare(text) if text.contains(['\t', '"']));
    let is_csv = |separator| {
        let fields = fields::split(line, separator);
        fields.len() > 1 && fields.iter().all(fits_csv)
    };
    line.contains('\t') && !is_csv(',') && !is_csv(';')
}

fn sample(lines: &[String]) -> Vec<&str> {
    lines.iter().map(String::as_str).filter(|line| !line.trim().is_empty()).take(SAMPLE).collect()
}

/// The commonest number of fields above one, and how many of the first lines have it.
pub(super) fn usual_width(lines: &[String], separator: char) -> (usize, usize) {
    let mut counts = HashMap::new();
    for width in sample(lines).iter().map(|line| fields::split(line, separator).len()) {
        *counts.entry(width).or_default() += usize::from(width > 1);
    }
    counts.into_iter().max_by_key(|&(width, count)| (count, width)).unwrap_or((2, 0))
}
