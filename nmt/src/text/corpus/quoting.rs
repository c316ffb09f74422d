//! Lines to fields.
//!
//! Two kinds of file are called TSV. In a plain one, a quote is text. A spreadsheet or a CSV library wraps
//! some fields in quotes, and doubles the quotes inside. A CSV parser given the first kind swallows rows up
//! to the next quote, so the whole file is examined first, and a row never runs past its line.

use std::borrow::Cow;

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

/// Splits lines at tabs, leaving out blank rows. Also gives a note if quotes were undone.
pub(super) fn split_rows(lines: &[String]) -> (Vec<Row<'_>>, Option<String>) {
    let quoted = is_csv_quoted(lines);
    let split = |line| match quoted {
        true => csv_fields(line).into_iter().map(Field::unquoted).collect(),
        false => line.split('\t').map(Cow::from).collect(),
    };
    let rows = (1..).zip(lines).map(|(line, text)| Row { line, fields: split(text) });
    let note = quoted.then(|| "fields are quoted as in CSV, so that quoting was undone".into());
    (rows.filter(|row| row.filled().next().is_some()).collect(), note)
}

/// A field as a CSV writer would have meant it.
#[derive(Clone, Copy)]
enum Field<'a> {
    /// What stands between the wrapping quotes.
    Wrapped(&'a str),
    Bare(&'a str),
}

impl<'a> Field<'a> {
    fn unquoted(self) -> Cow<'a, str> {
        match self {
            Self::Wrapped(inside) => inside.replace("\"\"", "\"").into(),
            Self::Bare(text) => text.into(),
        }
    }
}

fn csv_fields(line: &str) -> Vec<Field<'_>> {
    let mut fields = Vec::new();
    let mut rest = Some(line);
    while let Some(text) = rest {
        let (field, length) = match wrapped_start(text) {
            Some(inside) => (Field::Wrapped(inside), inside.len() + 2),
            None => {
                let length = text.find('\t').unwrap_or(text.len());
                (Field::Bare(&text[..length]), length)
            }
        };
        fields.push(field);
        rest = text[length..].split_once('\t').map(|(_, after)| after);
    }
    fields
}

/// The inside of the first field, if a quote opens it and the first undoubled quote closes it.
fn wrapped_start(text: &str) -> Option<&str> {
    let text = text.strip_prefix('"')?;
    let mut end = text.find('"')?;
    while text[end..].starts_with("\"\"") {
        end += 2 + text[end + 2..].find('"')?;
    }
    let after = text[end + 1..].trim_start_matches(' ');
    (after.is_empty() || after.starts_with('\t')).then_some(&text[..end])
}

/// Whether a CSV writer made this file. Wrapping alone proves nothing, since dialogue looks the same.
fn is_csv_quoted(lines: &[String]) -> bool {
    if !lines.iter().any(|line| line.contains('"')) {
        return false;
    }
    let (mut escaped, mut stray) = (0, 0);
    // Some writers wrap all text. Excel wraps the text that has a comma.
    let (mut wraps_all_text, mut wraps_commas) = (true, true);
    for line in lines {
        let fields = csv_fields(line);
        for field in &fields {
            match field {
                // One quotation that runs across the tab, from the source into the target.
                Field::Wrapped(inside) if fields.len() == 1 && inside.contains('\t') => stray += 1,
                Field::Wrapped(inside) if inside.contains(['"', '\t']) => escaped += 1,
                Field::Wrapped(inside) => wraps_commas &= inside.contains(','),
                Field::Bare(text) if text.contains('"') => stray += 1,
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
