//! Lines to rows.
//!
//! Two kinds of file are called TSV. In a plain one, a quote is text. A spreadsheet or a CSV library wraps
//! some fields in quotes, and doubles the quotes inside. So the whole file is examined first.

use std::borrow::Cow;
use std::path::Path;

use super::fields::{self, Field};
use super::layout::{Quotes, usual_width};
use crate::text::MAX_LINE_BYTES;
use crate::{Error, Result};

const UNDONE: &str = "fields are quoted as in CSV, so that quoting was undone";

/// The fields of a line that holds some text.
pub(super) struct Row<'a> {
    /// Counted from 1.
    pub line: usize,
    pub fields: Vec<Cow<'a, str>>,
}

impl Row<'_> {
    /// The trimmed text of a column, counted from 0. Empty past the end of the row.
    pub fn field(&self, column: usize) -> &str {
        self.fields.get(column).map_or("", |field| field.trim())
    }

    /// The columns that hold text.
    pub fn filled(&self) -> impl Iterator<Item = usize> {
        (0..self.fields.len()).filter(|&column| !self.field(column).is_empty())
    }
}

/// Splits lines into fields, leaving out blank rows.
pub(super) fn split_rows<'a>(
    path: &Path,
    lines: &'a mut [String],
    separator: char,
    quotes: Option<Quotes>,
    notes: &mut Vec<String>,
) -> Result<Vec<Row<'a>>> {
    let joined = join_broken_cells(path, lines, separator, quotes)?;
    if let Some(first) = joined.first() {
        notes.push(format!("line breaks inside cells became spaces, the first on line {first}"));
    }
    let is_guess = quotes.is_none() && separator == '\t';
    let quoted = if is_guess { is_csv_quoted(lines, joined.len()) } else { quotes != Some(Quotes::Text) };
    if is_guess && quoted {
        notes.push(UNDONE.into());
    }
    let split = |line: &'a String| match quoted {
        true => fields::split(line, separator).into_iter().map(Field::unquoted).collect(),
        false => line.split(separator).map(Cow::from).collect(),
    };
    let rows = (1..).zip(&*lines).map(|(line, text)| Row { line, fields: split(text) });
    Ok(rows.filter(|row| row.filled().next().is_some()).collect())
}

/// Undoes the quoting of a single column that a spreadsheet saved, and gives a note if there was any.
pub(super) fn unquote_column(lines: &mut [String], quotes: Option<Quotes>) -> Option<String> {
    if !quotes.map_or_else(|| is_csv_quoted(lines, 0), |quotes| quotes == Quotes::Csv) {
        return None;
    }
    for line in lines {
        if let [field] = fields::split(line, '\t')[..] {
            *line = field.unquoted().into();
        }
    }
    Some(UNDONE.into())
}

/// Moves each row that has line breaks in a cell onto its first line, and returns those lines' numbers.
///
/// Such a row starts and ends on a line with an odd number of quotes. So do two sentences with a quote
/// each, but their lines are whole rows by themselves.
fn join_broken_cells(
    path: &Path,
    lines: &mut [String],
    separator: char,
    quotes: Option<Quotes>,
) -> Result<Vec<usize>> {
    let odd: Vec<_> = (0..lines.len()).filter(|&at| lines[at].matches('"').count() % 2 == 1).collect();
    if odd.len() < 2 || quotes == Some(Quotes::Text) {
        return Ok(Vec::new());
    }
    let width = usual_width(lines, separator).0;
    let wraps_fields = lines.iter().any(|line| fields::split(line, separator).iter().any(Field::is_wrapped));
    let mut joined = Vec::new();
    for (&first, &last) in odd.iter().zip(&odd[1..]) {
        let row = lines[first..=last].join(" ");
        let was_joined = lines[first].is_empty();
        if was_joined
            || row.len() > MAX_LINE_BYTES
            || fields::split(&row, separator).iter().any(Field::is_stray)
        {
            continue;
        }
        let is_whole = |at: usize| fields::split(&lines[at], separator).len() == width;
        if quotes.is_none() && is_whole(first) && is_whole(last) {
            if separator == '\t' {
                continue;
            } else if !wraps_fields {
                let cause = format!(
                    "a quote opens here and closes on line {}; pass --quotes csv if that is one cell, or \
                     --quotes text if each line is a pair",
                    last + 1
                );
                return Err(Error::line(path, first + 1, cause));
            }
        }
        lines[first..=last].iter_mut().for_each(String::clear);
        lines[first] = row;
        joined.push(first + 1);
    }
    Ok(joined)
}

/// Whether a CSV writer made this TSV file. Wrapping alone proves nothing, since dialogue looks the same.
fn is_csv_quoted(lines: &[String], broken_cells: usize) -> bool {
    if !lines.iter().any(|line| line.contains('"')) {
        return false;
    }
    let (mut escaped, mut stray) = (broken_cells, 0);
    // Some writers wrap all text. Excel wraps the text that has a comma.
    let (mut wraps_all_text, mut wraps_commas) = (true, true);
    for line in lines {
        let fields = fields::split(line, '\t');
        for field in &fields {
            match field {
                // One quotation that runs across the tab, from the source into the target.
                Field::Wrapped(inside) if fields.len() == 1 && inside.contains('\t') => stray += 1,
                Field::Wrapped(inside) if inside.contains(['"', '\t']) => escaped += 1,
                Field::Wrapped(inside) => wraps_commas &= inside.contains(','),
                Field::Bare(_) if field.is_stray() => stray += 1,
                Field::Bare(text) => {
                    wraps_all_text &= !text.contains(char::is_alphabetic);
                    wraps_commas &= !text.contains(',');
                }
            }
        }
    }
    // A majority, so that a few rows added by hand do not change how the others are read.
    escaped > stray || (stray == 0 && (wraps_all_text || wraps_commas))
}
