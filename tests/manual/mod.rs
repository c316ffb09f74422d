//! The manual is held to the product: its commands run, its links lead somewhere, and its reference is whole.
//! Its Rust is compiled by `snippets.rs`, among the doctests of `atumpan-nmt`.

#[cfg(unix)]
mod commands;
mod links;
mod page;
mod reference;
#[cfg(unix)]
mod samples;

use crate::fixtures::Workplace;

/// What `nmt SUBCOMMAND --help` prints.
fn help(subcommand: &str) -> String {
    Workplace::new().succeeds(format!("{subcommand} --help").trim()).0
}

/// What the first group of `pattern` captures, at each match.
fn captured<'a>(pattern: &str, text: &'a str) -> Vec<&'a str> {
    let pattern = regex::Regex::new(pattern).unwrap();
    pattern.captures_iter(text).map(|found| found.get(1).unwrap().as_str()).collect()
}

/// Each word such as `--beam`.
fn flags(text: &str) -> Vec<&str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '-');
    words.filter(|word| word.starts_with("--") && !word.ends_with('-')).collect()
}

/// Every subcommand, such as `data` and `data check`, with its help. The first is `nmt` itself, with no name.
static SUBCOMMANDS: std::sync::LazyLock<Vec<(String, String)>> = std::sync::LazyLock::new(|| {
    fn below(name: String) -> Vec<(String, String)> {
        let help = help(&name);
        let listed = captured(r"(?s)Commands:\n(.*?)\n\n", &help).concat();
        let children = captured(r"(?m)^  (\S+)", &listed).into_iter().filter(|&child| child != "help");
        let children =
            Vec::from_iter(children.flat_map(|child| below(format!("{name} {child}").trim().into())));
        [vec![(name, help)], children].concat()
    }
    below(String::new())
});

/// Fails with all the faults, one after another.
#[track_caller]
fn assert_none(faults: impl IntoIterator<Item = String>) {
    let faults = Vec::from_iter(faults);
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}
