//! One line to its fields.
//!
//! A CSV library takes any opening quote at its word, and swallows rows up to the next. Here a quote wraps a
//! field only if it also closes it properly, and is otherwise text.

use std::borrow::Cow;

/// A field as a CSV writer would have meant it.
#[derive(Clone, Copy)]
pub(super) enum Field<'a> {
    /// What stands between the wrapping quotes.
    Wrapped(&'a str),
    Bare(&'a str),
}

impl<'a> Field<'a> {
    pub fn unquoted(self) -> Cow<'a, str> {
        match self {
            Self::Wrapped(inside) if inside.contains('"') => inside.replace("\"\"", "\"").into(),
            Self::Wrapped(text) | Self::Bare(text) => text.into(),
        }
    }

    pub fn is_wrapped(&self) -> bool {
        matches!(self, Self::Wrapped(_))
    }

    /// Whether it has a quote that no CSV writer would leave.
    pub fn is_stray(&self) -> bool {
        matches!(self, Self::Bare(text) if text.contains('"'))
    }
}

pub(super) fn split(line: &str, separator: char) -> Vec<Field<'_>> {
    let mut fields = Vec::new();
    let mut rest = Some(line);
    while let Some(text) = rest {
        let (field, after) = wrapped_start(text, separator).unwrap_or_else(|| {
            let (bare, after) = text.split_at(text.find(separator).unwrap_or(text.len()));
            (Field::Bare(bare), after)
        });
        fields.push(field);
        rest = after.strip_prefix(separator);
    }
    fields
}

/// The first field and what follows it, if a quote opens it and the first undoubled quote closes it.
fn wrapped_start(text: &str, separator: char) -> Option<(Field<'_>, &str)> {
    let text = text.trim_start_matches(' ').strip_prefix('"')?;
    let mut end = text.find('"')?;
    while text[end..].starts_with("\"\"") {
        end += 2 + text[end + 2..].find('"')?;
    }
    let after = text[end + 1..].trim_start_matches(' ');
    (after.is_empty() || after.starts_with(separator)).then_some((Field::Wrapped(&text[..end]), after))
}
