//! Finding where a table starts, below a title or the details of an export.

use std::path::Path;

use super::quoting::Row;
use super::{Layout, columns, header};
use crate::{Error, Result};

/// A header further down than this is not looked for.
pub(super) const MOST_ROWS: usize = 10;

/// How many of the first rows are no part of the table.
pub(super) fn rows_above_table(path: &Path, rows: &[Row], layout: &Layout) -> Result<usize> {
    let top = &rows[..rows.len().min(MOST_ROWS)];
    let follows_gap = |at: usize| at > 0 && top[at].line > top[at - 1].line + 1;
    // A row with one cell cannot be a pair, but may be a broken one, so something must mark it as a title.
    let first_wide = top.iter().position(|row| row.filled().count() > 1).unwrap_or(0);
    let is_marked = |at: usize| {
        follows_gap(at) || layout.header.unwrap_or_else(|| cells(&top[at]).any(header::is_known_name))
    };
    let below_title = if first_wide > 0 && is_marked(first_wide) { first_wide } else { 0 };
    if layout.header == Some(false) {
        return Ok(below_title);
    }

    let headers: Vec<_> = (0..top.len()).filter(|&at| is_surely_header(&top[at], layout)).collect();
    let Some(&first) = headers.first() else { return Ok(below_title) };
    // Details such as `Language, Twi` can look like a header, but a blank row parts them from the real one.
    let is_new = |at: usize| at == first || top[at].fields != top[first].fields;
    match headers.iter().find(|&&at| follows_gap(at) && is_new(at)) {
        Some(&at) => Ok(at),
        None if first == first_wide || columns::any_name(layout) => Ok(first),
        None if layout.header == Some(true) || header::is_header(cells(&top[first_wide])) => Ok(below_title),
        None => {
            let line = top[first].line;
            let cause = format!(
                "this looks like a header, but the rows above it look like pairs; pass --skip-lines {} if \
                 they are not, or --header no if this is a pair too",
                line - 1
            );
            Err(Error::line(path, line, cause))
        }
    }
}

/// It has the names that the user asked for, or else two known ones.
fn is_surely_header(row: &Row, layout: &Layout) -> bool {
    match &layout.columns {
        Some(wanted) if columns::any_name(layout) => {
            wanted.iter().all(|name| columns::find(row, name).is_ok())
        }
        _ => cells(row).filter(|cell| header::is_known_name(cell)).count() > 1,
    }
}

fn cells<'a>(row: &'a Row) -> impl Iterator<Item = &'a str> + Clone {
    (0..row.fields.len()).map(|column| row.field(column))
}
