//! `nmt rate`.

use std::path::PathBuf;

use atumpan_nmt::evaluation::Resampling;
use atumpan_nmt::rating::{Key, Opinion, Sheet, System};
use atumpan_nmt::text::{read_in_step, shown};
use atumpan_nmt::{Error, Result};

use crate::output::{Output, log, print, print_table};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a blind, shuffled sheet for people to fill in with a spreadsheet
    Sheet(Making),
    /// Read the filled sheets, and give MOS, CMOS and the raters' agreement
    Score(Scoring),
}

#[derive(clap::Args)]
pub struct Making {
    /// The sentences that were translated, one a line
    #[arg(long, value_name = "FILE")]
    source: PathBuf,
    /// One file of translations for each system, with matching lines
    #[arg(long, value_name = "FILE", required = true, num_args = 1..)]
    hyp: Vec<PathBuf>,
    /// The CSV file to write, for the raters
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// The file to write that tells which system is which; keep it from the raters
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// How many sentences to draw
    #[arg(long, value_name = "N", default_value_t = 100)]
    sentences: usize,
    /// Decides the draw and the order
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
}

#[derive(clap::Args)]
pub struct Scoring {
    /// The filled sheets, one for each rater
    #[arg(value_name = "SHEET", required = true)]
    sheets: Vec<PathBuf>,
    /// The key that was made with the sheet
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(command: Command) -> Result<()> {
    match command {
        Command::Sheet(arguments) => make(arguments),
        Command::Score(arguments) => score(arguments),
    }
}

fn make(Making { source, hyp, out, key, sentences, seed }: Making) -> Result<()> {
    // An old sheet may hold ratings, and an old key is all that can read them.
    if let Some(old) = [&out, &key].into_iter().find(|path| path.is_file()) {
        return Err(Error::file(old, "this file exists already; remove it, or give another name"));
    }
    if out == key {
        return Err(Error::Invalid("the key must be kept apart from the sheet, in a file of its own".into()));
    }
    let inputs = [vec![source], hyp].concat();
    let mut files = read_in_step(&inputs)?;
    let names = inputs[1..].iter().map(|path| shown(path).display().to_string());
    let systems = Vec::from_iter(
        names.zip(files.split_off(1)).map(|(name, translations)| System { name, translations }),
    );
    let sheet = Sheet::new(&files[0], &systems, sentences, seed)?;

    let (mut key_file, mut sheet_file) =
        (Output::sparing(&inputs, Some(&key))?, Output::sparing(&inputs, Some(&out))?);
    key_file.write(&sheet.key.to_json())?;
    sheet_file.write(&sheet.csv)?;
    key_file.finish().and_then(|()| sheet_file.finish())?;
    let (rows, out, key) = (sheet.key.rows(), out.display(), key.display());
    log(format_args!("{out} has {rows} rows; give each rater a copy, and keep {key} from them"));
    Ok(())
}

fn score(Scoring { sheets, key, json }: Scoring) -> Result<()> {
    let (key, mut raters) = (Key::load(key)?, Vec::new());
    for (index, path) in sheets.iter().enumerate() {
        if sheets[..index].iter().any(|earlier| same_file::is_same_file(earlier, path).unwrap_or(false)) {
            return Err(Error::file(path, "this sheet is given twice, which would count one rater as two"));
        }
        let marks = key.read_sheet(path)?;
        log(format_args!(
            "{}: {} of {} rows are rated",
            shown(path).display(),
            marks.rows_rated(),
            key.rows()
        ));
        raters.push(marks);
    }
    let results = key.results(&raters, &Resampling::default());
    if json {
        return print(serde_json::json!(results));
    }

    let row = |name: String, mean: String, opinion: &Opinion| {
        vec![name, mean, opinion.sentences.to_string(), opinion.ratings.to_string()]
    };
    let mos =
        results.mos.iter().map(|opinion| row(opinion.system.clone(), opinion.mean.to_string(), opinion));
    let cmos = results.cmos.iter().map(|found| {
        row(
            format!("{} against {}", found.opinion.system, found.against),
            format!("{:+}", found.opinion.mean),
            &found.opinion,
        )
    });
    let tables = [
        ("MOS", Vec::from_iter(mos), results.mos_agreement),
        ("CMOS", cmos.collect(), results.cmos_agreement),
    ];
    for (name, rows, agreement) in tables.into_iter().filter(|(_, rows, _)| !rows.is_empty()) {
        print_table(
            ["", &format!("{name} [95% interval]"), "sentences", "ratings"].map(String::from).into(),
            rows,
        )?;
        let agreement = agreement
            .map_or("none without two raters and ratings that vary".into(), |alpha| format!("{alpha:.2}"));
        print(format_args!("agreement between raters (Krippendorff's α): {agreement}\n"))?;
    }
    Ok(())
}
