//! `nmt data check`.

use atumpan_nmt::Result;
use atumpan_nmt::data::{Findings, Overlap, Seen, SideStatistics, clean};
use serde::Serialize;

use super::input::{Input, Standards};
use super::report::{count, mendable, unmendable};
use crate::output::print;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    standards: Standards,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: Input,
}

#[derive(Serialize)]
struct Report {
    pairs: usize,
    source: SideStatistics,
    target: SideStatistics,
    #[serde(flatten)]
    findings: Findings,
    overlap: Option<Overlap>,
}

pub fn run(Arguments { standards, json, input }: Arguments) -> Result<()> {
    let (corpus, others) = (input.read()?, standards.against.read(&input)?);
    let seen = Seen::new(&others);
    let [source, target] = SideStatistics::of_both(&corpus.pairs);
    let report = Report {
        pairs: corpus.pairs.len(),
        source,
        target,
        // To check is to clean and keep only the counts, so the two cannot disagree.
        findings: clean(&corpus, standards.max_ratio, &seen).findings,
        overlap: (!others.is_empty()).then(|| seen.overlap(&corpus.pairs)),
    };
    print(if json { serde_json::to_string(&report).expect("a report is plain data") } else { report.table() })
}

impl Report {
    fn table(&self) -> String {
        let mut lines = vec![count("pairs", self.pairs), format!("\n{:>33}{:>10}", "source", "target")];
        let mut row = |name: &str, cell: fn(&SideStatistics) -> String| {
            lines.push(format!("{name:<24}{:>9}{:>10}", cell(&self.source), cell(&self.target)));
        };
        row("words", |side| side.words.to_string());
        row("vocabulary", |side| side.vocabulary.to_string());
        row("mean length in words", |side| format!("{:.1}", side.mean_words));
        row("median length", |side| side.median_words.to_string());
        row("greatest length", |side| side.max_words.to_string());
        lines.push("\npairs that `nmt data clean` would mend".into());
        lines.extend(mendable(&self.findings));
        lines.push("pairs that it would drop".into());
        lines.extend(unmendable(&self.findings, self.overlap.is_some()));
        if let Some(Overlap { pairs, other_pairs, sources, targets }) = self.overlap {
            lines.push("\noverlap: pairs that have, in the other corpus".into());
            let rows =
                [("  the very same pair", pairs), ("  their source", sources), ("  their target", targets)];
            lines.extend(rows.map(|(name, pairs)| count(name, pairs)));
            lines.push(count("its pairs that are here", other_pairs));
        }
        lines.join("\n")
    }
}
