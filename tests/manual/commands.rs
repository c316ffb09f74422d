//! Runs the commands of each page, in order, in a folder of [samples](super::samples).

use std::fs;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

use regex::Regex;

use super::page::{PAGES, Page, page, root};
use super::{SUBCOMMANDS, assert_none, captured, flags, samples};
use crate::fixtures::Workplace;

/// How a command is checked. The first rule that matches decides.
const RULES: [(&str, Check); 4] = [
    // Installing, building, testing and timing.
    (r"^(\w+=\S+ )*(cargo|pip|curl|\.ci/|benchmarks/|cuda/)", Check::Exists),
    // A synopsis, with brackets or with placeholders in capitals.
    (r"^nmt [^'\x22]*(\[|…| [A-Z_]{3,}\b)", Check::Flags),
    // What needs a GPU or the network, never ends, or has no budget to cut. Each has tests of its own.
    (r"^nmt (demo|serve|experiment|bench|data get|kernels time|.*--device cuda)", Check::Parses),
    ("", Check::Runs),
];

/// The commands of these pages are the record of long runs on real corpora.
const RECORDS: [&str; 2] = ["docs/performance.md", "docs/results.md"];

/// Replacements that fit a command to the samples, and make it quick.
const CUTS: [(&str, &str); 5] = [
    (r"--valid \d+", "--valid 4"),
    (r" --max-(minutes|steps) \S+", ""),
    (r"nmt train ", "nmt train --max-steps 2 "),
    (r"--preset \w+", "--preset tiny"),
    (r"nmt kernels check", "nmt kernels check --cases 1"),
];

#[derive(Clone, Copy, PartialEq)]
enum Check {
    /// The files, packages and lessons that it names exist.
    Exists,
    /// Its subcommand exists, and has the flags that it names.
    Flags,
    /// The argument parser of `nmt` takes it.
    Parses,
    /// It succeeds.
    Runs,
}

type Outcome = Result<(), String>;

/// The commands in a page's blocks, each on one line, without comments.
fn commands(page: &Page) -> Vec<String> {
    static BREAKS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\\\n *|\n +").unwrap());
    let text = page.blocks_in(&["", "sh", "bash"]).concat();
    let lines = BREAKS.replace_all(&text, " ");
    let commands = lines.lines().map(|line| line.split(" #").next().unwrap().trim());
    let commands = commands.filter(|command| !command.is_empty() && !command.starts_with('#'));
    commands.map(|command| command.replace("cargo run --release -- ", "nmt ")).collect()
}

fn check(command: &str, page: &Page, place: &Workplace) -> Outcome {
    static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| RULES.map(|rule| Regex::new(rule.0).unwrap()));
    match RULES[PATTERNS.iter().position(|pattern| pattern.is_match(command)).unwrap()].1 {
        Check::Exists => exists(command),
        Check::Flags => has_flags(command),
        Check::Runs if !RECORDS.contains(&&*page.name) => shell(&shortened(command), place).map(drop),
        Check::Parses | Check::Runs => parses(command, place),
    }
}

fn shortened(command: &str) -> String {
    let cut = |command: String, (long, short)| Regex::new(long).unwrap().replace_all(&command, short).into();
    let has_default_recipe = command.starts_with("nmt train --train") && !command.contains("--config");
    let recipe = if has_default_recipe { " --config small.toml" } else { "" };
    CUTS.into_iter().fold(format!("{command}{recipe}"), cut)
}

fn exists(command: &str) -> Outcome {
    let named = |pattern, path: fn(&str) -> String| captured(pattern, command).into_iter().map(path);
    let paths = named(r"(?:^| )((?:\.ci|benchmarks|cuda|tests)/\S+)", str::to_string)
        .chain(named(r"--path (\S+)", |folder| format!("{folder}/Cargo.toml")))
        .chain(named(r"--example (\S+)", |lesson| format!("examples/{lesson}.rs")));
    let lock = fs::read_to_string(root().join("Cargo.lock")).unwrap();
    let packages = captured(r" -p (\S+)", command).into_iter().map(|name| format!("name = {name:?}"));
    let mut missing = paths
        .filter(|path| !root().join(path).exists())
        .chain(packages.filter(|entry| !lock.contains(entry)));
    missing.next().map_or(Ok(()), |name| Err(format!("there is no {name}")))
}

fn has_flags(synopsis: &str) -> Outcome {
    let starts = |name: &str| format!("{synopsis} ").starts_with(&format!("nmt {name} "));
    let (_, help) =
        SUBCOMMANDS.iter().rfind(|(name, _)| starts(name)).ok_or("there is no such subcommand")?;
    let known = flags(help);
    flags(synopsis)
        .into_iter()
        .find(|flag| !known.contains(flag))
        .map_or(Ok(()), |flag| Err(format!("no {flag}")))
}

/// A `--help` at the end is reached only if all before it parse. Its usage line has the flags that are required.
fn parses(command: &str, place: &Workplace) -> Outcome {
    let help = shell(&format!("nmt() {{ command nmt \"$@\" --help >&3; }}; {{ {command}; }} 3>&1"), place)?;
    let (usage, given) = (captured("Usage: (.*)", &help).concat(), flags(command));
    let required = captured(r" (--[\w-]+) <[^|]*?>(?: |$|\.)", &usage);
    required
        .into_iter()
        .find(|flag| !given.contains(flag))
        .map_or(Ok(()), |flag| Err(format!("it needs {flag}")))
}

/// What a command prints, or why it fails.
fn shell(command: &str, place: &Workplace) -> Result<String, String> {
    let programs = Path::new(env!("CARGO_BIN_EXE_nmt")).parent().unwrap();
    let Output { status, stdout, stderr } = Command::new("bash")
        .args(["-o", "pipefail", "-c", command])
        .env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()))
        .envs([("HF_HUB_OFFLINE", "1"), ("RAYON_NUM_THREADS", "1")])
        .current_dir(place.path(""))
        .stdin(Stdio::null())
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    if status.success() { Ok(text(&stdout)) } else { Err(text(&stderr)) }
}

#[test]
fn the_commands_work() {
    assert_none(PAGES.iter().flat_map(|page| {
        let place = samples::workplace(page);
        let shown = commands(page).into_iter().map(|command| (check(&command, page, &place), command));
        let spans = page.spans.iter().filter(|span| span.starts_with("nmt ") && !span.starts_with("nmt -"));
        let outcomes = shown.chain(spans.map(|span| (has_flags(span), span.clone())));
        let faults = outcomes.filter_map(|(outcome, command)| {
            Some(format!("{}: {command}\n    {}", page.name, outcome.err()?))
        });
        Vec::from_iter(faults)
    }));
}

#[test]
fn commands_are_found_in_both_kinds_of_block() {
    assert!(commands(page("README.md")).contains(&"nmt demo".into()));
    assert!(commands(page("docs/data.md")).contains(&"nmt data get bible-en-twi".into()));
}

#[test]
fn each_kind_of_check_can_fail() {
    let (page, place) = (Page::default(), Workplace::new());
    for (command, cause) in [
        ("cargo run --release --example 99_nothing", "there is no examples/99_nothing.rs"),
        ("cargo test -p atumpan-nothing", "atumpan-nothing"),
        ("nmt train --train FILE [--nothing]", "no --nothing"),
        ("nmt nothing FILE", "no such subcommand"),
        ("nmt bench --precision f8", "invalid value"),
        ("nmt train --train pairs.tsv --device cuda", "it needs --out"),
        ("nmt data check nothing.tsv | cat", "nothing.tsv"),
    ] {
        assert!(check(command, &page, &place).is_err_and(|fault| fault.contains(cause)), "{command}");
    }
}
