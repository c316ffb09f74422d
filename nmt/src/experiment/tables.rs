//! A table of results, as Markdown to read and as CSV to compute with.

use std::collections::BTreeSet;
use std::path::Path;

use super::grid::{Grid, Outline};
use super::plan::{Planner, Row};
use super::scores::{METRICS, Scores};
use super::work::put;
use crate::evaluation::Estimate;
use crate::text::{one_line, spreadsheet_cell};
use crate::{Error, Result};

pub struct Table {
    outline: Outline,
    pub rows: Vec<Row>,
}

/// What one row has in one column.
enum Cell {
    Text(String),
    /// With so many decimals.
    Number(Option<f64>, usize),
    /// One column in Markdown, and three in CSV.
    Estimate(Option<Estimate>),
}

impl Table {
    pub fn planned(Grid { outline, rows }: Grid, planner: &mut Planner) -> Result<Self> {
        let mut table = Self { outline, rows: Vec::new() };
        for (labels, layer) in rows {
            let name = table.name_of(&labels);
            table.rows.push(
                planner.row(labels, &layer).map_err(|cause| Error::Invalid(format!("{name}: {cause}")))?,
            );
        }
        Ok(table)
    }

    pub fn describe(&self, row: &Row) -> String {
        self.name_of(&row.labels)
    }

    fn name_of(&self, labels: &[String]) -> String {
        format!("{} ({})", self.outline.name, labels.join(", "))
    }

    /// For each option that the table is against, the row that differs from this one only in having it.
    /// There is none if that is the row itself, or is tested on other text.
    pub fn baselines<'a>(&'a self, row: &'a Row) -> impl Iterator<Item = Option<&'a Row>> {
        self.outline.against.iter().map(move |option| {
            let mut labels = row.labels.clone();
            labels[self.outline.axes().position(|(_, axis)| axis.contains(option))?].clone_from(option);
            self.rows
                .iter()
                .find(|other| other.labels == labels && labels != row.labels && other.test == row.test)
        })
    }

    /// Writes both files, and returns the Markdown. A row with no result yet has empty cells.
    pub fn write(&self, results: &[Option<Scores>], out: &Path) -> Result<String> {
        let Outline { name, about, .. } = &self.outline;
        let rows = Vec::from_iter(
            self.rows.iter().zip(results).map(|(row, scores)| self.cells(row, scores.as_ref())),
        );
        let signatures = BTreeSet::from_iter(results.iter().flatten().flat_map(|scores| {
            METRICS
                .iter()
                .zip(&scores.signatures)
                .map(|((_, name), signature)| format!("- {name}: `{signature}`"))
        }));
        let parts =
            [format!("## {name}"), about.clone(), markdown(&rows), Vec::from_iter(signatures).join("\n")];
        let page = Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n\n") + "\n";
        put(&out.join(format!("tables/{name}.csv")), &csv(&self.rows, &rows))?;
        put(&out.join(format!("tables/{name}.md")), page.as_bytes()).map(|()| page)
    }

    /// Each with its column's heading.
    fn cells(&self, row: &Row, scores: Option<&Scores>) -> Vec<(String, Cell)> {
        let labels = self.outline.axes().zip(&row.labels);
        let mut cells =
            Vec::from_iter(labels.map(|((heading, _), label)| (heading.clone(), Cell::Text(label.clone()))));
        for (index, (_, name)) in METRICS.into_iter().enumerate() {
            cells.push((name.into(), Cell::Estimate(scores.map(|scores| scores.measures[index]))));
        }
        for (index, option) in self.outline.against.iter().enumerate() {
            let gain = scores.and_then(|scores| scores.gains[index]);
            cells.push((format!("BLEU over {option}"), Cell::Estimate(gain.map(|gain| gain.difference))));
            cells.push((format!("p ({option})"), Cell::Number(gain.map(|gain| gain.p_value), 3)));
        }
        let mut number = |heading: &str, decimals, of: &dyn Fn(&Scores) -> Option<f64>| {
            cells.push((heading.into(), Cell::Number(scores.and_then(of), decimals)));
        };
        let count = |count: u64| (count > 0).then_some(count as f64);
        number("Sources seen, %", 1, &|scores| Some(scores.seen[0]));
        number("Targets seen, %", 1, &|scores| Some(scores.seen[1]));
        number("Validation BLEU", 2, &|scores| scores.valid_bleu);
        number("Layers", 0, &|scores| scores.size.map(|size| size[0] as f64));
        number("Width", 0, &|scores| scores.size.map(|size| size[1] as f64));
        number("Parameters", 0, &|scores| count(scores.parameters as u64));
        number("Steps", 0, &|scores| count(scores.steps));
        number("Training minutes", 1, &|scores| Some(scores.training_seconds / 60.0));
        number("Decoding seconds", 1, &|scores| Some(scores.decoding_seconds));
        cells
    }
}

fn decimal(number: Option<f64>, decimals: usize) -> String {
    number.map(|number| format!("{number:.decimals$}")).unwrap_or_default()
}

fn markdown(rows: &[Vec<(String, Cell)>]) -> String {
    let escaped = |text: &str| {
        let escape = |c: char| r"\|<*_`[&".contains(c).then_some('\\').into_iter().chain([c]);
        one_line(text).chars().flat_map(escape).collect::<String>()
    };
    let shown = |(_, cell): &(String, Cell)| match cell {
        Cell::Text(text) => escaped(text),
        Cell::Number(number, decimals) => decimal(*number, *decimals),
        Cell::Estimate(estimate) => estimate.map(|estimate| estimate.to_string()).unwrap_or_default(),
    };
    let head =
        [rows[0].iter().map(|(heading, _)| escaped(heading)).collect(), vec!["---".into(); rows[0].len()]];
    let lines = head.into_iter().chain(rows.iter().map(|row| row.iter().map(shown).collect::<Vec<_>>()));
    Vec::from_iter(lines.map(|cells| format!("| {} |", cells.join(" | ")))).join("\n")
}

/// It also names each row's files.
fn csv(rows: &[Row], cells: &[Vec<(String, Cell)>]) -> Vec<u8> {
    let fields = |(heading, cell): &(String, Cell)| match cell {
        Cell::Text(text) => vec![(heading.clone(), spreadsheet_cell(text))],
        Cell::Number(number, decimals) => vec![(heading.clone(), decimal(*number, *decimals))],
        Cell::Estimate(estimate) => {
            let end = |end: usize| estimate.and_then(|estimate| estimate.interval).map(|ends| ends[end]);
            let parts =
                [("", estimate.map(|estimate| estimate.value)), (", low", end(0)), (", high", end(1))];
            parts.map(|(part, number)| (format!("{heading}{part}"), decimal(number, 2))).into()
        }
    };
    let mut table = csv::Writer::from_writer(Vec::new());
    for (index, (row, cells)) in rows.iter().zip(cells).enumerate() {
        let models = Vec::from_iter(row.trainings().map(|training| &*training.name)).join(" ");
        let files = [("Models".into(), models), ("Translations".into(), row.name() + ".json")];
        let (headings, values): (Vec<_>, Vec<_>) = cells.iter().flat_map(fields).chain(files).unzip();
        let headings =
            (index == 0).then(|| headings.iter().map(|heading| spreadsheet_cell(heading)).collect());
        headings
            .into_iter()
            .chain([values])
            .for_each(|record| table.write_record(record).expect("memory takes any row"));
    }
    table.into_inner().expect("memory takes any row")
}
