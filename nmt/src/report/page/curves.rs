//! The report's figures against the step.

use std::fmt::{self, Display};

use super::Page;
use super::chart::Chart;
use crate::report::journal::Steps;
use crate::train::Validation;

impl Page<'_> {
    pub(super) fn curves(&self, f: &mut fmt::Formatter) -> fmt::Result {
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
                "Cross-entropy for each target token. Only training's includes label smoothing and dropout, \
                 so it can lie higher. If validation's rises while training's falls, the model is learning its \
                 corpus by heart.",
            ),
            chart(
                "Validation scores",
                vec![("BLEU", validated(|at| at.bleu)), ("chrF", validated(|at| at.chrf))],
                "Of greedy translations, from 0 to 100. BLEU counts matching runs of words; chrF counts runs \
                 of letters, so it moves first.",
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
}
