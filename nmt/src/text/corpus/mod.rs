//! Parallel corpora: one TSV, CSV or JSON Lines file, or two files whose lines correspond.

mod columns;
mod fields;
mod header;
mod json;
mod layout;
mod quoting;
#[cfg(test)]
mod tests;
mod title;
mod write;

use std::path::{Path, PathBuf};

pub use layout::{Format, Layout, Quotes};
pub(crate) use write::spreadsheet_cell;

use super::{nfc, read_in_step, read_lines, shown};
use crate::{Error, Result};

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

    /// The source and the target.
    pub fn sides(&self) -> [&str; 2] {
        [&self.source, &self.target]
    }

    /// Swaps them.
    pub fn reverse(&mut self) {
        std::mem::swap(&mut self.source, &mut self.target);
    }

    /// Whether both hold text.
    pub fn is_complete(&self) -> bool {
        !self.source.is_empty() && !self.target.is_empty()
    }
}

/// The pairs of a corpus, and what was decided while reading them.
#[derive(Clone, Debug)]
pub struct Corpus {
    /// In the order of the file, trimmed and in NFC. There is at least one, and no side is empty.
    pub pairs: Vec<Pair>,
    /// The line that each pair came from, counted from 1.
    pub lines: Vec<usize>,
    /// The lines of the pairs that were not in NFC.
    pub not_nfc: Vec<usize>,
    /// The lines that were dropped for an empty side.
    pub incomplete: Vec<usize>,
    /// Sentences for the log. Each starts with the name of the file.
    pub notes: Vec<String>,
}

/// A pair as the file had it.
#[derive(Clone)]
struct Entry {
    line: usize,
    pair: Pair,
    was_nfc: bool,
}

impl Entry {
    fn new(line: usize, source: &str, target: &str) -> Self {
        let pair = Pair::new(source, target);
        Self { line, was_nfc: pair.sides() == [source.trim(), target.trim()], pair }
    }
}

impl Corpus {
    /// Reads one file, or a source file and a target file. `-` is standard input.
    ///
    /// Without a `layout`, all is found from the file, and what it leaves in doubt is an error.
    pub fn read(paths: &[PathBuf], layout: Option<&Layout>) -> Result<Self> {
        let (layout, mut notes) = (layout.cloned().unwrap_or_default(), Vec::new());
        let entries = match paths {
            [path] => read_one(path, &layout, &mut notes)?,
            [_, _] => read_aligned(paths, &layout, &mut notes)?,
            _ => {
                let count = paths.len();
                return Err(Error::Invalid(format!(
                    "a corpus is one file or two aligned files, not {count}"
                )));
            }
        };
        let (entries, dropped): (Vec<_>, Vec<_>) =
            entries.into_iter().partition(|entry| entry.pair.is_complete());
        notes.extend(dropped.first().map(|Entry { line, .. }| match dropped.len() {
            1 => format!("dropped 1 pair with an empty side, on line {line}"),
            count => format!("dropped {count} pairs with an empty side, the first on line {line}"),
        }));

        let name =
            paths.iter().map(|path| shown(path).display().to_string()).collect::<Vec<_>>().join(" and ");
        if entries.is_empty() {
            return Err(Error::Invalid(format!("{name}: no pair has text on both sides")));
        }
        Ok(Self {
            lines: entries.iter().map(|entry| entry.line).collect(),
            not_nfc: entries.iter().filter(|entry| !entry.was_nfc).map(|entry| entry.line).collect(),
            incomplete: dropped.iter().map(|entry| entry.line).collect(),
            pairs: entries.into_iter().map(|entry| entry.pair).collect(),
            notes: notes.iter().map(|note| format!("{name}: {note}")).collect(),
        })
    }
}

fn read_one(path: &Path, layout: &Layout, notes: &mut Vec<String>) -> Result<Vec<Entry>> {
    let (mut lines, path) = (read_lines(path)?, shown(path));
    // Blanked and not removed, so that messages count lines as an editor does.
    lines.iter_mut().take(layout.skip_lines).for_each(String::clear);
    let format = layout.format.map_or_else(|| Format::detect(path, &lines), Ok)?;
    let Some(separator) = format.separator() else {
        return json::read(path, &lines, layout.columns.as_ref(), notes);
    };
    let rows = quoting::split_rows(path, &mut lines, separator, layout.quotes, notes)?;
    let (above, rows) = rows.split_at(title::rows_above_table(path, &rows, layout)?);
    let Some(first) = rows.first() else { return Ok(Vec::new()) };
    if !above.is_empty() {
        notes
            .push(format!("the table starts on line {}; what is above it was taken for a title", first.line));
    }
    let [source, target] = columns::choose(path, rows, separator, layout.columns.as_ref())?;
    let mut entries =
        rows.iter().map(|row| Entry::new(row.line, row.field(source), row.field(target))).collect();
    let has_header = layout.header.or(columns::any_name(layout).then_some(true));
    notes.extend(header::remove(&mut entries, has_header, layout.columns.is_none()));
    Ok(entries)
}

fn read_aligned(paths: &[PathBuf], layout: &Layout, notes: &mut Vec<String>) -> Result<Vec<Entry>> {
    if layout.columns.is_some() || layout.format.is_some() {
        return Err(Error::Invalid("--columns and --format apply to one file, not to two".into()));
    }
    let mut files = read_in_step(paths)?;
    for (path, lines) in paths.iter().zip(&files) {
        let all = |test: fn(&str) -> bool| lines.len() > 1 && lines.iter().all(|line| test(line.trim()));
        if all(|line| line.contains('\t')) || all(|line| line.starts_with("{\"")) {
            return Err(Error::file(
                shown(path),
                "this is a table, not one side of a corpus; give it by itself",
            ));
        }
    }
    let [source_note, target_note] =
        [0, 1].map(|side| quoting::unquote_column(&mut files[side], layout.quotes));
    notes.extend(source_note.or(target_note));
    let sides = (1..).zip(files[0].iter().zip(&files[1])).skip(layout.skip_lines);
    let mut entries = sides.map(|(line, (source, target))| Entry::new(line, source, target)).collect();
    notes.extend(header::remove(&mut entries, layout.header, false));
    Ok(entries)
}
