//! `report.html`. It has no script, and needs no other file.

use std::fmt::{self, Display};
use std::time::Duration;

use indicatif::{FormattedDuration, HumanCount};

use super::STYLE;
use super::chart::Chart;
use super::journal::{Journal, Record, Steps};
use super::samples::Gallery;
use crate::inspect::{Escaped, described, heading};
use crate::model::Architecture;
use crate::train::{Recipe, Stop, Validation};

pub const OPENING: &str = "<!doctype html><!-- Atumpan's training report -->";
/// The most validations that a sample, or the strip of maps, is shown at.
const MOST_SHOWN: usize = 8;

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
        for section in [Self::figures, Self::charts, Self::samples, Self::attention, Self::configuration] {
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

    fn charts(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Some(&Steps { step: last_step, .. }) = self.journal.steps().next_back() else { return Ok(()) };
        let trained =
            |value: fn(&Steps) -> f64| self.journal.steps().map(|at| [at.step as f64, value(at)]).collect();
        let validated = |value: fn(&Validation) -> f64| {
            self.journal.validations().map(|(at, _)| [at.step as f64, value(at)]).collect()
        };
        let chart = |title, lines, caption| Chart { title, caption, lines, last_step };
        let charts = [
            chart(
                "Loss",
                vec![("training", trained(|at| at.loss)), ("validation", validated(|at| at.loss))],
                "Cross-entropy for each target token. Only training's includes label smoothing and dropout, so it can \
                 lie higher. If validation's rises while training's falls, the model is learning its corpus by heart.",
            ),
            chart(
                "Validation scores",
                vec![("BLEU", validated(|at| at.bleu)), ("chrF", validated(|at| at.chrf))],
                "Of greedy translations, from 0 to 100. BLEU counts matching runs of words; chrF counts runs of \
                 letters, so it moves first.",
            ),
            chart(
                "Learning rate",
                vec![("rate", trained(|at| at.learning_rate))],
                "It rises during the warm-up, while Adam's estimates settle, and then falls.",
            ),
            chart(
                "Speed",
                vec![("tokens a second", trained(|at| at.tokens_per_second))],
                "Source plus target tokens, counting only the time of the steps.",
            ),
        ];
        f.write_str(r#"<section id="curves"><h2>Step by step</h2><div class="charts">"#)?;
        charts.iter().try_for_each(|chart| chart.fmt(f))?;
        f.write_str(r#"</div><details><summary>Every validation</summary><table class="numbers">"#)?;
        f.write_str("<tr><th>Step</th><th>BLEU</th><th>chrF</th><th>Loss</th></tr>")?;
        for (Validation { step, bleu, chrf, loss }, _) in self.journal.validations() {
            write!(f, "<tr><td>{step}</td><td>{bleu:.2}</td><td>{chrf:.2}</td><td>{loss:.3}</td></tr>")?;
        }
        f.write_str("</table></details></section>")
    }

    fn samples(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Some((_, newest @ [_, ..], _)) = self.journal.samples().next_back() else { return Ok(()) };
        f.write_str(
            r#"<section id="samples"><h2>Sample translations</h2><p>Validation sentences, with a row for each change.
<mark>Marked</mark> words are not in the reference.</p><div class="samples">"#,
        )?;
        for sample in newest {
            let mut history = Vec::from_iter(self.journal.samples().filter_map(|(step, samples, _)| {
                Some((step, &samples.iter().find(|old| old.source == sample.source)?.translation))
            }));
            history.dedup_by_key(|(_, translation)| *translation);
            write!(
                f,
                r#"<div class="card"><table><tr><th>Source</th><td><b>{}</b></td></tr>"#,
                Escaped(&sample.source)
            )?;
            let bare = |word: &str| {
                crate::text::nfc(word).trim_matches(|end: char| end.is_ascii_punctuation()).to_lowercase()
            };
            let right_words = Vec::from_iter(sample.reference.split(' ').map(bare));
            for (step, translation) in spread(&history) {
                let when = if *step > 0 { format!("Step {step}") } else { "System".into() };
                write!(f, "<tr><th>{when}</th><td>")?;
                for word in translation.split(' ') {
                    match right_words.contains(&bare(word)) {
                        true => write!(f, "{} ", Escaped(word))?,
                        false => write!(f, "<mark>{}</mark> ", Escaped(word))?,
                    }
                }
                f.write_str("</td></tr>")?;
            }
            write!(
                f,
                "<tr><th>Reference</th><td><b>{}</b></td></tr></table></div>",
                Escaped(&sample.reference)
            )?;
        }
        f.write_str("</div></section>")
    }

    fn attention(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Some(Gallery { step, cross, heads }) = self.gallery else { return Ok(()) };
        write!(
            f,
            r#"<section id="attention"><h2>Attention</h2><p>The model reads one validation pair. Each row is a position
of the decoder, which reads one token → and must write the next. It shows, in percent, where in the source that
position looks. <code>nmt serve</code> shows the arithmetic behind each cell.</p>
<div class="alignment"><div class="card scrolls" tabindex="0">{}</div><div><h3>The same map during training</h3><div class="strip">"#,
            cross.svg()
        )?;
        let maps = self.journal.samples().filter_map(|(step, _, map)| Some((step, map?)));
        for (step, map) in spread(&Vec::from_iter(maps.filter(|(_, map)| map.keys == cross.keys))) {
            write!(f, "<figure>{}<figcaption>Step {step}</figcaption></figure>", map.thumbnail())?;
        }
        write!(f, r#"</div></div></div><h3>Every head at step {step}</h3><div class="kinds">"#)?;
        for kind in heads.chunk_by(|(a, _), (b, _)| a.kind == b.kind) {
            write!(
                f,
                r#"<div class="card scrolls" tabindex="0"><h3>{}</h3><table class="heads"><tr><td></td>"#,
                heading(kind[0].0.kind)
            )?;
            for (head, _) in kind.iter().filter(|(head, _)| head.layer == 0) {
                write!(f, "<th>Head {}</th>", head.index)?;
            }
            for layer in kind.chunk_by(|(a, _), (b, _)| a.layer == b.layer) {
                write!(f, "</tr><tr><th>Layer {}</th>", layer[0].0.layer)?;
                layer.iter().try_for_each(|(_, map)| write!(f, "<td>{}</td>", map.thumbnail()))?;
            }
            f.write_str("</tr></table></div>")?;
        }
        f.write_str("</div></section>")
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

/// The first, the last, and some evenly between them.
fn spread<T>(all: &[T]) -> impl Iterator<Item = &T> {
    let count = all.len().min(MOST_SHOWN);
    (0..count).map(move |index| &all[index * (all.len() - 1) / (count - 1).max(1)])
}
