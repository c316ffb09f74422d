//! Writing a corpus, in the form that its file's name asks for.

use std::io::Read;
use std::path::{Path, PathBuf};

use atumpan_nmt::text::{Format, Pair, one_line};
use atumpan_nmt::{Error, Result};
use flate2::Compression;
use flate2::read::GzEncoder;

use crate::output::Output;

/// One file of pairs, a source file and a target file, or standard output.
pub struct CorpusOutput {
    /// Each with its name in lower case.
    files: Vec<(String, Output)>,
    is_table: bool,
}

impl CorpusOutput {
    /// Opens the files at once, so that a wrong name does not cost the work.
    pub fn sparing(inputs: &[PathBuf], paths: &[PathBuf]) -> Result<Self> {
        let open = |path: Option<&Path>| {
            let name = path.map_or(String::new(), |path| path.to_string_lossy().to_lowercase());
            match path {
                Some(path)
                    if [".xlsx", ".xls", ".ods", ".parquet"].iter().any(|kind| name.ends_with(kind)) =>
                {
                    Err(Error::file(
                        path,
                        "a corpus is written as text; end its name in .tsv, .csv or .jsonl",
                    ))
                }
                _ => Ok((name, Output::sparing(inputs, path)?)),
            }
        };
        let files = match paths {
            [] => vec![open(None)?],
            _ => paths.iter().map(|path| open(Some(path))).collect::<Result<_>>()?,
        };
        Ok(Self { files, is_table: paths.len() < 2 })
    }

    /// Nothing takes the place of an old file until [`finish`](Self::finish).
    pub fn write(&mut self, pairs: &[Pair]) -> Result<()> {
        for (side, (name, output)) in self.files.iter_mut().enumerate() {
            let bytes = match name.trim_end_matches(".gz").rsplit_once('.') {
                _ if !self.is_table => {
                    pairs.iter().map(|pair| one_line(pair.sides()[side]) + "\n").collect::<String>().into()
                }
                // Without a byte-order mark, Excel takes UTF-8 for a local code page and garbles `ɛ`.
                Some((_, "csv")) => ["\u{feff}".into(), Format::Csv.write(pairs)].concat(),
                Some((_, "jsonl" | "json" | "ndjson")) => Format::Jsonl.write(pairs),
                _ => Format::Tsv.write(pairs),
            };
            output.write(&if name.ends_with(".gz") { gzip(&bytes) } else { bytes })?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        self.files.into_iter().try_for_each(|(_, output)| output.finish())
    }
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    GzEncoder::new(bytes, Compression::default()).read_to_end(&mut packed).expect("memory can be read");
    packed
}
