//! A line chart against the step, as SVG.

use std::fmt::{self, Display};
use std::ops::Range;

/// A longer line is drawn as the means of this many stretches.
const MOST_POINTS: usize = 240;
/// With more points than this, a line has no dots.
const MOST_DOTS: usize = 40;
const WIDTH: f64 = 460.0;
const HEIGHT: f64 = 220.0;
const ACROSS: Range<f64> = 52.0..WIDTH - 18.0;
const UPWARDS: Range<f64> = HEIGHT - 24.0..10.0;

pub struct Chart<'a> {
    pub title: &'a str,
    pub caption: &'a str,
    /// Each has a name, and `[step, value]`s.
    pub lines: Vec<(&'a str, Vec<[f64; 2]>)>,
    pub last_step: u64,
}

/// From 0 to a round number, in about `count` round strides.
struct Axis {
    stride: f64,
    strides: usize,
}

impl Axis {
    fn reaching(most: f64, count: f64) -> Self {
        let rough = if most > 0.0 { most / count } else { 1.0 };
        let power = 10f64.powf(rough.log10().floor());
        let stride =
            power * [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power >= rough).unwrap_or(10.0);
        Self { stride, strides: ((most / stride - 1e-9).ceil() as usize).max(1) }
    }

    fn place(&self, value: f64, room: Range<f64>) -> f64 {
        room.start + (room.end - room.start) * value / (self.stride * self.strides as f64)
    }

    fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let (unit, suffix) = if self.stride >= 1000.0 { (1000.0, "k") } else { (1.0, "") };
        let decimals = (-self.stride.log10().floor()).max(0.0) as usize;
        (0..=self.strides).map(move |index| {
            let value = index as f64 * self.stride;
            (value, if index == 0 { "0".into() } else { format!("{:.decimals$}{suffix}", value / unit) })
        })
    }
}

fn thinned(points: &[[f64; 2]]) -> Vec<[f64; 2]> {
    let mean = |points: &[[f64; 2]]| {
        [0, 1].map(|axis| points.iter().map(|point| point[axis]).sum::<f64>() / points.len() as f64)
    };
    points.chunks(points.len().div_ceil(MOST_POINTS).max(1)).map(mean).collect()
}

impl Display for Chart<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let lines = Vec::from_iter(self.lines.iter().map(|(_, points)| thinned(points)));
        let highest = lines.iter().flatten().map(|point| point[1]).fold(0.0, f64::max);
        let (steps, values) =
            (Axis::reaching(self.last_step.max(8) as f64, 8.0), Axis::reaching(highest, 5.0));
        write!(f, r#"<figure class="card chart"><h3>{}</h3><p class="legend">"#, self.title)?;
        for (index, (name, _)) in self.lines.iter().enumerate() {
            write!(f, r#"<span class="line-{index}">{name}</span>"#)?;
        }
        write!(
            f,
            r#"</p><svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{} by step">"#,
            self.title
        )?;
        for (value, text) in values.ticks() {
            let (y, Range { start, end }) = (values.place(value, UPWARDS), ACROSS);
            write!(f, r#"<path class="grid" d="M{start} {y:.1}H{end}"/>"#)?;
            write!(f, r#"<text x="{}" y="{:.1}" text-anchor="end">{text}</text>"#, start - 6.0, y + 4.0)?;
        }
        for (step, text) in steps.ticks() {
            let (x, y) = (steps.place(step, ACROSS), HEIGHT - 6.0);
            write!(f, r#"<text x="{x:.1}" y="{y}" text-anchor="middle">{text}</text>"#)?;
        }
        for (index, points) in lines.iter().enumerate() {
            let placed =
                points.iter().map(|&[step, value]| (steps.place(step, ACROSS), values.place(value, UPWARDS)));
            write!(f, r#"<g class="line-{index}"><polyline points=""#)?;
            placed.clone().try_for_each(|(x, y)| write!(f, "{x:.1},{y:.1} "))?;
            f.write_str(r#""/>"#)?;
            for (x, y) in placed.filter(|_| points.len() <= MOST_DOTS) {
                write!(f, r#"<circle cx="{x:.1}" cy="{y:.1}" r="3"/>"#)?;
            }
            f.write_str("</g>")?;
        }
        write!(f, "</svg><figcaption>{}</figcaption></figure>", self.caption)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn axes_end_at_round_numbers_and_long_lines_are_thinned() {
        let ticks = |most| Vec::from_iter(Axis::reaching(most, 5.0).ticks().map(|(_, text)| text)).join(" ");
        assert_eq!(ticks(100.0), "0 20 40 60 80 100");
        assert_eq!(ticks(0.0043), "0 0.001 0.002 0.003 0.004 0.005");
        assert_eq!(ticks(34_189.0), "0 10k 20k 30k 40k");
        assert_eq!(ticks(0.0), "0 1");
        let line = thinned(&Vec::from_iter((0..100 * MOST_POINTS).map(|step| [step as f64, 2.0])));
        assert_eq!((line.len(), line[0]), (MOST_POINTS, [49.5, 2.0]));
    }
}
