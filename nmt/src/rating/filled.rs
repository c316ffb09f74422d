//! Reading a sheet that a rater has filled in and a spreadsheet has saved.
//!
//! Rows are known by their codes and columns by their headings, so both may have been moved or added to.

use std::collections::HashMap;
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

use super::{CODE, Key, QUESTIONS, Question};
use crate::text::{read_lines, shown};
use crate::{Error, Result};

/// One rater's answers: for each row of the key, to each question.
#[derive(Clone, Debug, PartialEq)]
pub struct Marks(pub(super) Vec<[Option<f64>; QUESTIONS.len()]>);

impl Marks {
    /// How many rows have an answer.
    pub fn rows_rated(&self) -> usize {
        self.0.iter().filter(|answers| answers.iter().any(Option::is_some)).count()
    }
}

/// A row's line, counted from 1, and its cells.
type Record = (usize, csv::StringRecord);

impl Key {
    /// Reads a filled sheet, with commas, semicolons or tabs between its columns. Any answer may be left blank.
    pub fn read_sheet(&self, path: impl AsRef<Path>) -> Result<Marks> {
        let (lines, path) = (read_lines(&path)?, shown(path.as_ref()));
        let Some((code_column, records)) = table(&lines) else {
            let cause = format!("no column is headed `{CODE}`, so this is not a sheet from `nmt rate sheet`");
            return Err(Error::file(path, cause));
        };
        let (header_line, header) = &records[0];
        let find = |question: &Question| match columns_headed(header, question.name)[..] {
            [column] => Ok(column),
            ref found => Err(Error::line(
                path,
                *header_line,
                format!("one column must be headed `{}`, and {} are", question.name, found.len()),
            )),
        };
        let columns = self.questions().iter().map(find).collect::<Result<Vec<_>>>()?;

        let rows: HashMap<_, _> = self.rows.iter().map(|row| &*row.code).zip(0..).collect();
        let (mut marks, mut met_on) = (Marks(vec![Default::default(); self.rows.len()]), HashMap::new());
        for (line, record) in &records[1..] {
            let fault = |cause: String| Error::line(path, *line, cause);
            let cell = |column: usize| record.get(column).unwrap_or_default().trim();
            let code = cell(code_column).trim_start_matches('\'').to_lowercase();
            let Some(&row) = rows.get(&*code) else {
                // A note, a repeated header or a row of means has no code. A row of another sheet has one.
                if code.rsplit_once('_').is_some_and(|(_, number)| number.parse::<usize>().is_ok()) {
                    return Err(fault(format!("the key has no row `{code}`; was it made with this sheet?")));
                }
                let has_answer = columns.iter().any(|&column| number(cell(column)).is_some());
                let others = (0..record.len()).filter(|column| !columns.contains(column));
                if has_answer && others.filter(|&column| !cell(column).is_empty()).count() > 1 {
                    return Err(fault("this row is rated, but its code is missing or altered".into()));
                }
                continue;
            };
            if let Some(earlier) = met_on.insert(row, line) {
                return Err(fault(format!(
                    "row `{code}` is on line {earlier} too; give each rater a file of their own"
                )));
            }
            for ((question, &column), answer) in self.questions().iter().zip(&columns).zip(&mut marks.0[row])
            {
                *answer = question.answer(cell(column)).map_err(fault)?;
            }
        }
        if marks.rows_rated() == 0 {
            return Err(Error::file(path, "nothing in this sheet is rated"));
        }
        Ok(marks)
    }
}

/// The column of codes, and the rows from the header on. The header shows what parts the columns.
fn table(lines: &[String]) -> Option<(usize, Vec<Record>)> {
    let records = |first: usize, text: &str, separator: u8| {
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes());
        let line = |record: &csv::StringRecord| {
            first + record.position().map_or(0, |position| position.line() as usize)
        };
        Vec::from_iter(
            reader
                .records()
                .map(|record| record.expect("text is read without fault"))
                .map(|record| (line(&record), record)),
        )
    };
    let mut candidates =
        lines.iter().enumerate().filter(|(_, line)| simplified(line).contains(&simplified(CODE)));
    candidates.find_map(|(first, line)| {
        [b',', b';', b'\t'].into_iter().find_map(|separator| {
            let (_, header) = records(first, line, separator).pop()?;
            let column = header.iter().position(|cell| simplified(cell) == simplified(CODE))?;
            Some((column, records(first, &lines[first..].join("\n"), separator)))
        })
    })
}

fn columns_headed(header: &csv::StringRecord, name: &str) -> Vec<usize> {
    let is_named =
        |heading: &str| simplified(heading.split(['(', '（']).next().unwrap_or_default()) == simplified(name);
    (0..header.len()).filter(|&column| is_named(&header[column])).collect()
}

/// A heading without its case, spaces and punctuation.
fn simplified(heading: &str) -> String {
    heading.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")
}

impl Question {
    fn answer(&self, cell: &str) -> std::result::Result<Option<f64>, String> {
        match number(cell) {
            _ if cell.is_empty() => Ok(None),
            Some(number) if self.scale.contains(&number) => Ok(Some(number)),
            _ => {
                let (name, least, most) = (self.name, self.scale.start(), self.scale.end());
                Err(format!("`{name}` is `{cell}`, but must be a number from {least} to {most}, or blank"))
            }
        }
    }
}

/// As people type it and spreadsheets format it. No answer is in the thousands, so a comma is a decimal one.
fn number(cell: &str) -> Option<f64> {
    let cell =
        String::from_iter(cell.trim_start_matches('\'').nfkc()).replace(',', ".").replace(['−', '–'], "-");
    cell.parse().ok()
}
