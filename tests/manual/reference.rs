//! The reference names every command, flag, recipe key and part of a model folder.

use std::fs;

use atumpan_nmt::train::Recipe;
use serde_json::Value;

use super::page::page;
use super::{SUBCOMMANDS, assert_none, captured, flags};
use crate::fixtures::TRAINED;

/// The text of the pages that the reference's row for `subject` leads to. With no row, there are none.
fn pages_about(subject: &str) -> String {
    let reference = page("docs/reference.md");
    let row = reference.text.lines().find(|row| row.starts_with(&format!("| `{subject}` |")));
    let links = captured(r"\]\(([^)]+)\)", row.unwrap_or_default());
    links.into_iter().filter_map(|link| reference.follow_to_page(link)).map(|page| &*page.text).collect()
}

fn keys(object: &Value) -> impl Iterator<Item = &String> {
    object.as_object().unwrap().keys()
}

#[test]
fn each_flag_is_on_a_page_about_its_command() {
    let mut faults = Vec::new();
    for (name, help) in SUBCOMMANDS.iter().filter(|(_, help)| !help.contains("\nCommands:")) {
        let (pages, all) = (pages_about(&format!("nmt {name}")), captured(r"(?m)^ {6}(--[\w-]+)", help));
        let documented = flags(&pages);
        let missing = all.into_iter().filter(|flag| !documented.contains(flag));
        faults.extend(missing.map(|flag| format!("nmt {name} {flag} is not documented")));
    }
    assert_none(faults);
}

#[test]
fn each_recipe_key_is_on_a_page_about_its_table() {
    let (recipe, mut faults) = (serde_json::to_value(Recipe::default()).unwrap(), Vec::new());
    for (name, value) in recipe.as_object().unwrap() {
        // A key outside the tables has a row of its own.
        let (subject, keys) = if value.is_object() {
            (format!("[{name}]"), keys(value).collect())
        } else {
            (name.clone(), vec![name])
        };
        let pages = pages_about(&subject);
        let documented = captured(r"(\w+) = ", &pages);
        let missing = keys.into_iter().filter(|key| !documented.contains(&key.as_str()));
        faults.extend(missing.map(|key| format!("{key}, of {subject}, is not documented")));
    }
    assert_none(faults);
}

#[test]
fn the_recipe_that_shows_the_defaults_is_the_default() {
    let shown: Recipe = toml::from_str(page("docs/training.md").blocks_in(&["toml"])[0]).unwrap();
    assert_eq!(shown, Recipe::default());
}

#[test]
fn each_file_of_a_model_and_each_key_of_its_config_is_documented() {
    let config: Value = serde_json::from_slice(&fs::read(TRAINED.join("config.json")).unwrap()).unwrap();
    let files = fs::read_dir(&*TRAINED).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    let documented = &page("docs/model-folder.md").spans;
    let missing = files.chain(keys(&config).cloned()).filter(|name| !documented.contains(name));
    assert_none(missing.map(|name| format!("{name} is not documented")));
}
