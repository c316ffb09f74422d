//! Parallel corpora: one TSV file, or two files whose lines correspond.

mod columns;
mod header;
mod quoting;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use super::{nfc, read_lines};
use crate::{Error, Result};

const CR_ADVICE: &str = "CR alone does not end a line; save the file with LF or CRLF";

/// A sentence and its translation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pair {
    /// The text to translate.
    pub source: String,
    /// What it should become.
    pub target: String,
}

impl Pair {
    /// Trims both sides and puts them in NFC.
    pub fn new(source: &str, target: &str) -> Self {
        Self { source: nfc(source.trim()).into(), target: nfc(target.trim()).into() }
    }

    fn is_complete(&self) -> bool {
        !self.source.is_empty() && !self.target.is_empty()
    }
}

/// The pairs of a corpus, and what was decided while reading them.
#[derive(Clone, Debug)]
pub struct Corpus {
    /// In the order of the file, trimmed and in NFC. There is at least one, and no side is empty.
    pub pairs: Vec<Pair>,
    /// Sentences for the log. Each starts with the name of the file.
    pub notes: Vec<String>,
}

/// A pair with the number of the line that it came from.
type NumberedPair = (usize, Pair);

impl Corpus {
    /// Reads one TSV file, or a source file and a target file.
    ///
    /// `columns` picks the source and the target of a TSV file, each by its name in the header or by its
    /// number from 1. Without it, exactly two columns must hold text.
    pub fn read(paths: &[PathBuf], columns: Option<&[String; 2]>) -> Result<Self> {
        let mut notes = Vec::new();
        let mut pairs = match (paths, columns) {
            ([table], _) => read_table(table, columns, &mut notes)?,
            ([source, target], None) => read_aligned(source, target)?,
            ([_, _], Some(_)) => {
                return Err(Error::Invalid("--columns applies to one TSV file, not to two files".into()));
            }
            _ => {
                let count = paths.len();
                return Err(Error::Invalid(format!(
                    "a corpus is one TSV file or two aligned files, not {count}"
                )));
            }
        };
        let named = columns.into_iter().flatten().any(|column| columns::is_name(column));
        notes.extend(drop_incomplete(&mut pairs));
        notes.extend(header::remove(&mut pairs, named, paths.len() == 1 && columns.is_none()));

        let name = paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(" and ");
        if pairs.is_empty() {
            return Err(Error::Invalid(format!("{name}: no pair has text on both sides")));
        }
        Ok(Self {
            pairs: pairs.into_iter().map(|(_, pair)| pair).collect(),
            notes: notes.iter().map(|note| format!("{name}: {note}")).collect(),
        })
    }
}

fn read_table(
    path: &Path,
    wanted: Option<&[String; 2]>,
    notes: &mut Vec<String>,
) -> Result<Vec<NumberedPair>> {
    let lines = read_lines(path)?;
    let (rows, note) = quoting::split_rows(&lines);
    notes.extend(note);
    if rows.is_empty() {
        return Ok(Vec::new());
    }
    let [source, target] = columns::choose(path, &rows, wanted)?;
    Ok(rows.iter().map(|row| (row.line, Pair::new(row.field(source), row.field(target)))).collect())
}

fn read_aligned(source_path: &Path, target_path: &Path) -> Result<Vec<NumberedPair>> {
    let (sources, targets) = (read_side(source_path)?, read_side(target_path)?);
    if sources.len() != targets.len() {
        return Err(Error::Invalid(format!(
            "{} has {} lines but {} has {}; line n of one must translate line n of the other",
            source_path.display(),
            sources.len(),
            target_path.display(),
            targets.len()
        )));
    }
    Ok((1..).zip(sources.iter().zip(&targets).map(|(source, target)| Pair::new(source, target))).collect())
}

fn read_side(path: &Path) -> Result<Vec<String>> {
    let lines = read_lines(path)?;
    if lines.len() > 1 && lines.iter().all(|line| line.trim().contains('\t')) {
        return Err(Error::file(
            path,
            "every line has a tab, so this is a table; give one TSV file by itself",
        ));
    }
    if matches!(&lines[..], [only] if only.contains('\r')) {
        return Err(Error::file(path, CR_ADVICE));
    }
    Ok(lines)
}

fn drop_incomplete(pairs: &mut Vec<NumberedPair>) -> Option<String> {
    let &(first, _) = pairs.iter().find(|(_, pair)| !pair.is_complete())?;
    let before = pairs.len();
    pairs.retain(|(_, pair)| pair.is_complete());
    Some(match before - pairs.len() {
        1 => format!("dropped 1 pair with an empty side, on line {first}"),
        count => format!("dropped {count} pairs with an empty side, the first on line {first}"),
    })
}
