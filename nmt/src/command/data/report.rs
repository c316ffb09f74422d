//! Findings as lines for people to read.

use atumpan_nmt::data::{Finding, Findings};

/// A line for each kind of fault that is mended.
pub fn mendable(findings: &Findings) -> Vec<String> {
    vec![
        line("not in NFC", &findings.not_nfc),
        line("invisible characters", &findings.invisible),
        line("look-alike characters", &findings.look_alikes),
        line("odd spaces", &findings.odd_spaces),
    ]
}

/// A line for each kind of fault that costs the pair. Overlap has one only if the corpus was `compared`.
pub fn unmendable(findings: &Findings, compared: bool) -> Vec<String> {
    let mut lines = vec![
        line("an empty side", &findings.empty_side),
        line("duplicates", &findings.duplicates),
        line("odd length ratios", &findings.odd_length_ratios),
    ];
    lines.extend(compared.then(|| line("overlapping", &findings.overlapping)));
    lines
}

/// A name and a number, in columns.
pub fn count(name: &str, count: usize) -> String {
    format!("{name:<24}{count:>9}")
}

fn line(name: &str, finding: &Finding) -> String {
    let mut line = count(&format!("  {name}"), finding.pairs);
    let numbers: Vec<_> = finding.first_lines.iter().map(usize::to_string).collect();
    if !numbers.is_empty() {
        let more = if finding.pairs > numbers.len() { ", …" } else { "" };
        line += &format!("  on line {}{more}", numbers.join(", "));
    }
    for (code, times) in &finding.characters {
        line += &format!("; {times} × {code}");
    }
    line
}
