//! An experiment's file. A row's settings are `base`, with one option from each axis laid over it.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Selection;
use crate::error::require;
use crate::text::read_lines;
use crate::train::parse_toml;
use crate::{Error, Result};

const MAX_ROWS: usize = 1000;

/// Some settings, which leave the rest as they are.
pub type Layer = Map<String, Value>;

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    base: Layer,
    options: BTreeMap<String, Layer>,
    tables: Vec<Outline>,
    /// Each is laid over this whole file.
    scales: BTreeMap<String, Layer>,
}

/// One of the file's `tables`.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Outline {
    pub name: String,
    /// A sentence above the table.
    #[serde(default)]
    pub about: String,
    /// Options that every row has.
    #[serde(default)]
    with: Vec<String>,
    /// Each has one key, which is a column's heading, and the options that the column runs through.
    axes: Vec<BTreeMap<String, Vec<String>>>,
    /// Options that each row is compared with.
    #[serde(default)]
    pub against: Vec<String>,
}

/// A table's rows: an option from each axis, and the settings that they make.
pub struct Grid {
    pub outline: Outline,
    pub rows: Vec<(Vec<String>, Layer)>,
}

pub fn read(path: &Path, selection: &Selection) -> Result<Vec<Grid>> {
    let file: File = parse_toml(path, &read_lines(path)?.join("\n"))?;
    file.grids(selection).map_err(|cause| Error::file(path, cause))
}

impl File {
    fn grids(self, Selection { scale, tables: wanted, .. }: &Selection) -> Result<Vec<Grid>> {
        let layer = scale.as_ref().map(|name| find("scale", name, &self.scales)).transpose()?;
        let Self { base, options, mut tables, .. } = changed(&self, layer.unwrap_or(&Layer::new()))?;
        let mut names = BTreeMap::new();
        for Outline { name, .. } in &tables {
            let is_plain =
                name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c));
            if name.is_empty() || !is_plain || names.insert(name.clone(), ()).is_some() {
                let rule = "it names files, so it must be unique, and only a-z, 0-9, - and _";
                return Err(Error::Invalid(format!("a table cannot be called `{name}`: {rule}")));
            }
        }
        require("the number of [[tables]]", tables.len(), 1..=MAX_ROWS)?;
        wanted.iter().try_for_each(|name| find("table", name, &names).copied())?;
        tables.retain(|table| wanted.is_empty() || wanted.contains(&table.name));
        tables.into_iter().map(|outline| outline.grid(&base, &options)).collect()
    }
}

impl Outline {
    /// Each axis's heading and options.
    pub fn axes(&self) -> impl Iterator<Item = (&String, &Vec<String>)> {
        self.axes.iter().flatten()
    }

    fn grid(self, base: &Layer, options: &BTreeMap<String, Layer>) -> Result<Grid> {
        let name = &self.name;
        let count = self.axes().fold(1, |count: usize, (_, axis)| count.saturating_mul(axis.len()));
        require(&format!("the number of rows in {name}"), count, 1..=MAX_ROWS)?;
        let on_axes: HashSet<_> = self.axes().flat_map(|(_, axis)| axis).collect();
        if let Some(stray) = self.against.iter().find(|option| !on_axes.contains(option)) {
            return Err(Error::Invalid(format!("{name} is against `{stray}`, which is on none of its axes")));
        }
        let combinations = self.axes().fold(vec![Vec::new()], |rows: Vec<Vec<String>>, (_, axis)| {
            let longer = |row: Vec<String>| {
                axis.iter().map(move |option| [&row[..], std::slice::from_ref(option)].concat())
            };
            rows.into_iter().flat_map(longer).collect()
        });
        let row = |labels: Vec<String>| {
            let mut settings = base.clone();
            for option in self.with.iter().chain(&labels) {
                lay_over(&mut settings, find("option", option, options)?);
            }
            Ok((labels, settings))
        };
        Ok(Grid { rows: combinations.into_iter().map(row).collect::<Result<_>>()?, outline: self })
    }
}

fn find<'a, T>(kind: &str, name: &str, known: &'a BTreeMap<String, T>) -> Result<&'a T> {
    known.get(name).ok_or_else(|| {
        let names = Vec::from_iter(known.keys().map(|name| format!("`{name}`")));
        Error::Invalid(format!("there is no {kind} `{name}` among [{}]", names.join(", ")))
    })
}

/// Tables are merged key by key, and anything else is replaced.
pub fn lay_over(below: &mut Layer, above: &Layer) {
    for (key, value) in above {
        match (below.get_mut(key), value) {
            // A batch's size is in tokens or in sentences, never both.
            (Some(Value::Object(below)), Value::Object(above)) if key != "batch" => lay_over(below, above),
            _ => _ = below.insert(key.clone(), value.clone()),
        }
    }
}

/// `settings`, with a layer over them. An unknown key, or a value of the wrong type, is an error.
pub fn changed<T: Serialize + DeserializeOwned>(settings: &T, layer: &Layer) -> Result<T> {
    let Ok(Value::Object(mut all)) = serde_json::to_value(settings) else { panic!("settings are a table") };
    lay_over(&mut all, layer);
    serde_json::from_value(all.into()).map_err(|cause| Error::Invalid(cause.to_string()))
}
