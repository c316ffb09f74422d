//! `report.html`. It has no script, and needs no other file.

mod chart;
mod curves;
mod examples;

use std::fmt::{self, Display};
use std::time::Duration;

use indicatif::{FormattedDuration, HumanCount};

use super::STYLE;
use super::journal::{Journal, Record};
use super::samples::Gallery;
use crate::inspect::{Escaped, described};
use crate::model::Architecture;
use crate::train::{Recipe, Stop};

pub const OPENING: &str = "<!doctype html><!-- Atumpan's training report -->";

/// What does not change during a run.
pub struct Facts {
    pub recipe: Recipe,
    pub parameters: usize,
    /// For a Transformer.
    pub architecture: Option<Architecture>,
}

pub struct Page<'a> {
    pub facts: &'a Facts,
    pub journal: &'a Journal,
    pub gallery: Option<&'a Gallery>,
}

impl Display for Page<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (status, reload) = match self.journal.records.last() {
            Some(Record::Stop { stopped_by: Some(stop), .. }) => (ending(*stop).into(), ""),
            Some(Record::Stop { error: Some(error), .. }) => (format!("Training failed: {error}"), ""),
            _ => (
                "Training was still going when this was written. The page reloads itself.".to_string(),
                r#"<meta http-equiv="refresh" content="10">"#,
            ),
        };
        writeln!(
            f,
            r#"{OPENING}
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">{reload}
<title>Training report</title><style>{STYLE}{}</style></head><body>
<header><h1>Training report</h1><p id="status">{}</p></header><main>"#,
            include_str!("report.css"),
            Escaped(&status),
        )?;
        for section in [Self::figures, Self::curves, Self::samples, Self::attention, Self::configuration] {
            section(self, f)?;
            writeln!(f)?;
        }
        f.write_str("</main></body></html>\n")
    }
}

impl Page<'_> {
    fn figures(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut figures = Vec::new();
        if let Some((best, _)) = self.journal.validations().rfind(|&(_, is_best)| is_best) {
            let at =
                if best.step > 0 { format!(", at step {}", HumanCount(best.step)) } else { String::new() };
            figures.push((format!("Best validation BLEU{at}"), format!("{:.1}", best.bleu)));
            figures.push(("Its chrF".into(), format!("{:.1}", best.chrf)));
        }
        if let Some(last) = self.journal.steps().next_back() {
            let time = FormattedDuration(Duration::try_from_secs_f64(last.seconds).unwrap_or_default());
            figures.push(("Steps".into(), HumanCount(last.step).to_string()));
            figures.push(("Tokens read".into(), HumanCount(last.tokens).to_string()));
            figures.push(("Time in steps".into(), time.to_string()));
        }
        if self.facts.parameters > 0 {
            figures.push(("Parameters".into(), HumanCount(self.facts.parameters as u64).to_string()));
        }
        f.write_str(r#"<dl class="figures">"#)?;
        figures.iter().try_for_each(|(name, value)| {
            write!(f, r#"<div class="card"><dt>{name}</dt><dd>{value}</dd></div>"#)
        })?;
        f.write_str("</dl>")
    }

    fn configuration(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(r#"<section id="configuration"><h2>Configuration</h2><ul>"#)?;
        self.facts
            .architecture
            .iter()
            .flat_map(described)
            .try_for_each(|line| write!(f, "<li>{line}</li>"))?;
        for record in &self.journal.records {
            match record {
                Record::Start { step: 0, device } => write!(f, "<li>Started on {}.</li>", Escaped(device))?,
                Record::Start { step, device } => {
                    write!(f, "<li>Resumed after step {step}, on {}.</li>", Escaped(device))?
                }
                _ => {}
            }
        }
        let recipe = toml::to_string(&self.facts.recipe).unwrap_or_else(|cause| cause.to_string());
        write!(
            f,
            r#"</ul><p>The recipe, as <code>--config</code> reads it:</p><pre class="card">{}</pre></section>"#,
            Escaped(&recipe)
        )
    }
}

fn ending(stop: Stop) -> &'static str {
    match stop {
        Stop::MaxSteps => "Training has ended: it took all the steps that were asked for.",
        Stop::Finished => "This system was made from counts, so it has no steps and no curves.",
        Stop::MaxMinutes => "Training has ended: its time was up.",
        Stop::Patience => "Training has ended: validation had stopped improving.",
        Stop::Interrupted => "Training was interrupted. With --resume it goes on, and so does this report.",
    }
}
