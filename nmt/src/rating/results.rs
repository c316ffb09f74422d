//! From the raters' marks to MOS, CMOS and their agreement.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{COMPARISON, Key, Marks};
use crate::evaluation::{Estimate, Resampling};

/// What the raters think. A system, or two, that nobody rated are left out.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Results {
    /// For each system.
    pub mos: Vec<Opinion>,
    /// For every two systems.
    pub cmos: Vec<Comparative>,
    /// Krippendorff's α of the scores: 1 if the raters agree fully, and 0 if no more than by chance. `None`
    /// unless two raters scored one translation, and the scores vary.
    pub mos_agreement: Option<f64>,
    /// The same of the comparisons.
    pub cmos_agreement: Option<f64>,
}

/// The mean of some ratings.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Opinion {
    /// Whose.
    pub system: String,
    /// Its interval comes from resampling sentences, each with all its ratings.
    #[serde(flatten)]
    pub mean: Estimate,
    /// How many sentences were rated.
    pub sentences: usize,
    /// How many ratings they have.
    pub ratings: usize,
}

/// How much better one system is than another, from −3 to 3.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Comparative {
    /// Of the later system.
    #[serde(flatten)]
    pub opinion: Opinion,
    /// The earlier one.
    pub against: String,
}

/// Ratings by the line of their source.
type BySentence = BTreeMap<usize, Vec<f64>>;

impl Key {
    /// Sums up the sheets that [`read_sheet`](Self::read_sheet) has read, one for each rater.
    pub fn results(&self, raters: &[Marks], resampling: &Resampling) -> Results {
        let (mut scores, mut comparisons) =
            (BTreeMap::<_, BySentence>::new(), BTreeMap::<_, BySentence>::new());
        // What all the raters said to one question of one row.
        let (mut score_units, mut comparison_units) = (Vec::new(), Vec::new());
        for (index, row) in self.rows.iter().enumerate() {
            let answers =
                |question: usize| Vec::from_iter(raters.iter().filter_map(|marks| marks.0[index][question]));
            for (question, &system) in row.systems.iter().enumerate() {
                scores.entry(system).or_default().entry(row.line).or_default().extend(answers(question));
                score_units.push(answers(question));
            }
            if let [a, b] = row.systems[..] {
                let for_later =
                    answers(COMPARISON).into_iter().map(|answer| if b > a { answer } else { 0.0 - answer });
                comparisons
                    .entry((a.min(b), a.max(b)))
                    .or_default()
                    .entry(row.line)
                    .or_default()
                    .extend(for_later.clone());
                comparison_units.push(for_later.collect());
            }
        }
        let opinion = |system: usize, ratings: BySentence| {
            let sentences = Vec::from_iter(ratings.into_values().filter(|ratings| !ratings.is_empty()));
            (!sentences.is_empty()).then(|| Opinion {
                system: self.systems[system].clone(),
                mean: resampling.estimate(&sentences, mean),
                sentences: sentences.len(),
                ratings: sentences.iter().map(Vec::len).sum(),
            })
        };
        let comparative = |((earlier, later), ratings): ((usize, usize), _)| {
            Some(Comparative { opinion: opinion(later, ratings)?, against: self.systems[earlier].clone() })
        };
        Results {
            mos: scores.into_iter().filter_map(|(system, ratings)| opinion(system, ratings)).collect(),
            cmos: comparisons.into_iter().filter_map(comparative).collect(),
            mos_agreement: krippendorff_alpha(score_units),
            cmos_agreement: krippendorff_alpha(comparison_units),
        }
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// For an interval scale: one, less the variance within units over the variance of all their values.
pub(super) fn krippendorff_alpha(mut units: Vec<Vec<f64>>) -> Option<f64> {
    let variance = |values: &[f64]| {
        let mean = mean(values);
        values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (values.len() - 1) as f64
    };
    units.retain(|unit| unit.len() > 1);
    let all = Some(units.concat()).filter(|all| all.iter().any(|&value| value != all[0]))?;
    let within = units.iter().map(|unit| unit.len() as f64 * variance(unit)).sum::<f64>() / all.len() as f64;
    Some(1.0 - within / variance(&all))
}
