//! Grids of runs and decodings from one TOML file, and the tables of their scores.
//!
//! `grid.rs` turns the file into rows of settings, and `plan.rs` finds what each row needs. Every model, translation
//! and score is kept under a name made from all that decides it, so nothing is done twice, and a changed setting
//! is new work. `work.rs` does what is missing, and `tables.rs` writes the results.

mod grid;
mod plan;
mod scores;
mod sets;
mod tables;
mod work;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use plan::{Planner, Row, Training};
use tables::Table;
pub use work::Workshop;

use crate::{Error, Result};

/// What to take from an experiment's file.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// One of the file's `scales`, to lay over the rest.
    pub scale: Option<String>,
    /// The folder that the paths of corpora start from.
    pub data: PathBuf,
    /// The names of the tables to make, or none for all.
    pub tables: Vec<String>,
}

/// Tables whose settings have all been checked, and whose corpora have been read.
pub struct Experiment {
    tables: Vec<Table>,
}

impl Experiment {
    /// Reads the file and its corpora. What was decided about those goes to `note`.
    pub fn read(file: &Path, selection: &Selection, note: &mut dyn FnMut(String)) -> Result<Self> {
        let grids = grid::read(file, selection)?;
        let mut planner = Planner::new(file, &selection.data, note);
        let tables = grids.into_iter().map(|grid| Table::planned(grid, &mut planner));
        Ok(Self { tables: tables.collect::<Result<_>>().map_err(|cause| Error::file(file, cause))? })
    }

    /// A line for each model that is needed: its folder, whether it is trained, and the first row that needs it.
    pub fn list(&self, out: &Path) -> Vec<String> {
        let mut named = HashSet::new();
        let rows = self.tables.iter().flat_map(|table| table.rows.iter().map(move |row| (table, row)));
        let needs = rows.flat_map(|(table, row)| row.trainings().map(move |training| (table, row, training)));
        let line = |(table, row, training): (&Table, &Row, &Training)| {
            let state = if work::is_trained(out, training) { "trained " } else { "to train" };
            format!("{state}  {}  {}", training.folder(out).display(), table.describe(row))
        };
        needs.filter(|(_, _, training)| named.insert(&training.name)).map(line).collect()
    }

    /// Does what is not yet done, and rewrites a table whenever it gains a row. Returns each table as Markdown.
    /// A model whose numbers overflow leaves its rows empty, and is an error only when the others are done.
    pub fn run(&self, workshop: &mut Workshop) -> Result<Vec<String>> {
        let (mut pages, mut overflow) = (Vec::new(), None);
        for table in &self.tables {
            let mut results =
                table.rows.iter().map(|row| workshop.known(table, row)).collect::<Result<Vec<_>>>()?;
            let mut page = table.write(&results, &workshop.out)?;
            for (index, row) in table.rows.iter().enumerate() {
                if results[index].is_some() {
                    continue;
                }
                (workshop.note)(table.describe(row));
                match workshop.scores(table, row) {
                    Err(Error::NotFinite(cause)) => {
                        (workshop.note)(format!("this row stays empty: {cause}"));
                        overflow = Some(Error::NotFinite(format!("{}: {cause}", table.describe(row))));
                    }
                    scores => results[index] = Some(scores?),
                }
                page = table.write(&results, &workshop.out)?;
            }
            pages.push(page);
        }
        overflow.map_or(Ok(pages), Err)
    }
}

/// A name that any change to `parts` changes.
fn name_for(parts: impl serde::Serialize) -> String {
    let json = serde_json::to_vec(&parts).expect("settings are plain data");
    crate::download::sha256_of(&json)[..12].into()
}
