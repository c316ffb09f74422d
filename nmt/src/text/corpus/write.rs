//! Pairs to the text of a file, which reads back as the same pairs.

use super::{Format, Pair, header, title};
use crate::text::one_line;

impl Format {
    /// The file that holds these pairs, one on each line. Tables are quoted as spreadsheets expect.
    pub fn write(self, pairs: &[Pair]) -> Vec<u8> {
        let Some(separator) = self.separator() else {
            let line = |pair: &Pair| {
                let [source, target] = pair.sides().map(one_line);
                serde_json::json!({ "source": source, "target": target }).to_string() + "\n"
            };
            return pairs.iter().map(line).collect::<String>().into();
        };
        // Quoting all of a CSV file leaves no doubt about which mark parts its columns.
        let style = if self == Self::Tsv { csv::QuoteStyle::Necessary } else { csv::QuoteStyle::Always };
        let mut table =
            csv::WriterBuilder::new().delimiter(separator as u8).quote_style(style).from_writer(Vec::new());
        // Without a header of its own, a word list would lose a first pair such as `English, Borɔfo`.
        let needs_header =
            pairs.iter().take(title::MOST_ROWS).any(|pair| header::is_header(pair.sides().into_iter()));
        for row in
            needs_header.then_some(["source", "target"]).into_iter().chain(pairs.iter().map(Pair::sides))
        {
            table.write_record(row.map(spreadsheet_cell)).expect("memory takes any row");
        }
        table.into_inner().expect("memory takes any row")
    }
}

/// A spreadsheet would run `=…` or `- Yes` as a formula. A space in front keeps it text, and reading trims it.
pub(crate) fn spreadsheet_cell(text: &str) -> String {
    let guard = if text.starts_with(['=', '+', '-', '@']) { " " } else { "" };
    format!("{guard}{}", one_line(text))
}
