//! Which columns of a table are the source and the target.

use std::collections::BTreeSet;
use std::path::Path;

use super::Layout;
use super::quoting::Row;
use crate::text::{nfc, one_line};
use crate::{Error, Result};

pub(super) const CHOOSE: &str = "choose two with --columns SOURCE,TARGET, by name or by number from 1";

/// Whether `--columns` uses a name, which implies a header, and not only numbers.
pub(super) fn any_name(layout: &Layout) -> bool {
    layout.columns.iter().flatten().any(|column| column.trim().parse::<usize>().is_err())
}

/// The source and target columns, counted from 0, of a table with at least one row.
pub(super) fn choose(
    path: &Path,
    rows: &[Row],
    separator: char,
    wanted: Option<&[String; 2]>,
) -> Result<[usize; 2]> {
    // A title in a spreadsheet's first cell does not tell what the table looks like.
    let first = rows.iter().find(|row| row.filled().count() > 1).unwrap_or(&rows[0]);
    check_widths(path, rows, first, separator)?;
    wanted.map_or_else(|| only_two(path, rows, first), |wanted| find_both(path, first, wanted))
}

/// The columns of the `first` row that `--columns` asks for.
pub(super) fn find_both(path: &Path, first: &Row, [source, target]: &[String; 2]) -> Result<[usize; 2]> {
    let find = |column| find(first, column).map_err(|cause| Error::line(path, first.line, cause));
    let columns = [find(source)?, find(target)?];
    if columns[0] == columns[1] {
        return Err(Error::Invalid(format!("--columns {source},{target} names the same column twice")));
    }
    Ok(columns)
}

/// Every row must have as many fields as the first, though empty ones at the end do not count.
fn check_widths(path: &Path, rows: &[Row], first: &Row, separator: char) -> Result<()> {
    let used = |row: &Row| row.filled().last().map_or(0, |column| column + 1);
    let (least, most) = (used(first).max(2), first.fields.len());
    let Some(row) = rows.iter().find(|row| row.fields.len() < least || used(row) > most) else {
        return Ok(());
    };
    let name = match separator {
        ',' => "comma",
        ';' => "semicolon",
        _ => "tab",
    };
    let mut cause = match row.fields.len() {
        1 => format!(
            "no {name} separates source from target; a corpus is one file with a whole pair on each line, or \
             two aligned files"
        ),
        count => format!("{count} {name}-separated fields, but line {} has {most}", first.line),
    };
    if row.line < first.line {
        cause += &format!("; if this is a title, pass --skip-lines {}", first.line - 1);
    } else if used(row) > most {
        cause += &format!(
            "; put quotes around a sentence that has a {name}, or pass --skip-lines if the table starts lower"
        );
    }
    Err(Error::line(path, row.line, cause))
}

/// Without `--columns` nothing is guessed: a third column, or a column of ids, is an error.
fn only_two(path: &Path, rows: &[Row], first: &Row) -> Result<[usize; 2]> {
    let mut filled = BTreeSet::new();
    for row in rows {
        filled.extend(row.filled());
        if filled.len() > 2 {
            return Err(Error::line(
                path,
                row.line,
                format!("more than two columns ({}); {CHOOSE}", list(row)),
            ));
        }
    }
    let columns = Vec::from_iter(filled).try_into().unwrap_or([0, 1]);
    match columns.into_iter().find(|&column| holds_ids(rows, column)) {
        Some(column) => {
            let cause = format!("column {} looks like row numbers; if it is text, {CHOOSE}", column + 1);
            Err(Error::line(path, first.line, cause))
        }
        None => Ok(columns),
    }
}

/// Whether the rows after the first, which may be a header, hold rising whole numbers in this column.
fn holds_ids(rows: &[Row], column: usize) -> bool {
    let numbers: Option<Vec<u64>> = rows[1..].iter().map(|row| row.field(column).parse().ok()).collect();
    numbers.is_some_and(|numbers| numbers.len() > 1 && numbers.is_sorted())
}

pub(super) fn find(first: &Row, wanted: &str) -> std::result::Result<usize, String> {
    let folded = |name: &str| nfc(name.trim()).to_lowercase();
    let matches = |&column: &usize| match wanted.trim().parse::<usize>() {
        Ok(number) => column + 1 == number,
        Err(_) => folded(first.field(column)) == folded(wanted),
    };
    match (0..first.fields.len()).filter(matches).collect::<Vec<_>>()[..] {
        [column] => Ok(column),
        [] => Err(format!("--columns asks for `{wanted}`, but the columns are {}", list(first))),
        _ => Err(format!("several columns are named `{wanted}`; give --columns their numbers")),
    }
}

/// The start of the first few fields, numbered as `--columns` counts them.
pub(super) fn list(row: &Row) -> String {
    let describe = |column: usize| {
        let start: String = row.field(column).chars().take(24).collect();
        let more = if start.len() < row.field(column).len() { "…" } else { "" };
        format!("{} `{}{more}`", column + 1, one_line(&start))
    };
    row.filled().take(12).map(describe).collect::<Vec<_>>().join(", ")
}
