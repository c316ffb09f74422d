//! The one drawing of an attention map. The report, the playground and `nmt inspect` all show it.

use std::fmt::{self, Display, Write};

use super::AttentionMap;
use super::map::columns;

/// The shades between a weight of 0 and one of 1.
const SHADES: usize = 50;
/// With more tokens on a side, cells are smaller and have no figures.
const MOST_WITH_FIGURES: usize = 24;
const FONT_SIZE: f64 = 12.0;
const TITLE_HEIGHT: f64 = 26.0;

/// Text that stays text in HTML and SVG, also inside an attribute's quotes.
pub struct Escaped<'a>(pub &'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(character)),
            // XML has no way to write these.
            '\0'..='\x08' | '\x0B' | '\x0C' | '\x0E'..='\x1F' | '\u{FFFE}' | '\u{FFFF}' => {
                f.write_char('\u{FFFD}')
            }
            _ => f.write_char(character),
        })
    }
}

impl AttentionMap {
    /// A picture that needs no other file. A page may recolour the classes `paper`, `ink` and `cells`.
    pub fn svg(&self) -> String {
        drawn("map", |svg| self.in_full(svg))
    }

    /// Only its cells, which stretch to whatever room a page gives them.
    pub fn thumbnail(&self) -> String {
        drawn("thumbnail", |svg| {
            write!(svg, r#"viewBox="0 0 {} {}" "#, self.keys.len(), self.queries.len())?;
            write!(svg, r#"preserveAspectRatio="none"><title>{}</title>"#, Escaped(&self.title))?;
            self.cells(svg)
        })
    }

    /// One unit for each cell, and one path for each shade, which keeps a large map small.
    fn cells(&self, f: &mut String) -> fmt::Result {
        let mut paths = vec![String::new(); SHADES + 1];
        for (row, weights) in self.weights.iter().enumerate() {
            for (column, weight) in weights.iter().enumerate() {
                let shade = ((weight * SHADES as f32).round() as usize).min(SHADES);
                write!(paths[shade], "M{column} {row}.5h1")?;
            }
        }
        let (columns, rows) = (self.keys.len(), self.queries.len());
        write!(
            f,
            r##"<g class="cells" color="#1d5fb8" stroke="currentColor" shape-rendering="crispEdges">"##
        )?;
        write!(
            f,
            r#"<rect width="{columns}" height="{rows}" fill="currentColor" opacity=".06" stroke="none"/>"#
        )?;
        for (shade, path) in paths.iter().enumerate().skip(1).filter(|(_, path)| !path.is_empty()) {
            write!(f, r#"<path stroke-opacity="{}" d="{path}"/>"#, shade as f32 / SHADES as f32)?;
        }
        f.write_str("</g>")
    }

    fn in_full(&self, f: &mut String) -> fmt::Result {
        let has_figures = self.keys.len().max(self.queries.len()) <= MOST_WITH_FIGURES;
        let cell = if has_figures { 26.0 } else { 15.0 };
        // No font is at hand to measure with, so a letter counts as a wide one.
        let length = |name: &str| (columns(name) as f64 * FONT_SIZE * 0.62).ceil();
        let longest = |names: &[String]| names.iter().map(|name| length(name)).fold(0.0, f64::max);
        // The keys' names slant at 60°.
        let (left, top) =
            (longest(&self.queries) + 16.0, TITLE_HEIGHT + (longest(&self.keys) * 0.87).ceil() + 14.0);
        let centre = |start: f64, index: usize| start + (index as f64 + 0.5) * cell;
        let ends =
            (0..).zip(&self.keys).map(|(column, name)| centre(left, column) + cell + length(name) / 2.0);
        let width = ends.fold(length(&self.title) + 24.0, f64::max).ceil();
        let (height, title) = (top + self.queries.len() as f64 * cell + 10.0, Escaped(&self.title));

        write!(
            f,
            r#"width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-size="{FONT_SIZE}" "#
        )?;
        write!(f, r#"font-family="Noto Sans, Segoe UI, DejaVu Sans, sans-serif"><title>{title}</title>"#)?;
        write!(f, r##"<rect class="paper" width="{width}" height="{height}" fill="#fff"/>"##)?;
        write!(f, r#"<g transform="translate({left} {top}) scale({cell})">"#)?;
        self.cells(f)?;
        write!(
            f,
            r##"</g><g class="ink" fill="#1c2330"><text x="8" y="18" font-weight="bold">{title}</text>"##
        )?;
        for (column, name) in self.keys.iter().enumerate() {
            let (x, y) = (centre(left, column) + 3.0, top - 6.0);
            write!(f, r#"<text transform="translate({x} {y}) rotate(-60)">{}</text>"#, label(name))?;
        }
        for (row, (name, weights)) in self.queries.iter().zip(&self.weights).enumerate() {
            let y = centre(top, row) + 4.0;
            write!(f, r#"<text x="{}" y="{y}" text-anchor="end">{}</text>"#, left - 8.0, label(name))?;
            for (column, weight) in
                weights.iter().enumerate().filter(|(_, weight)| has_figures && **weight >= 0.05)
            {
                let colour = if *weight > 0.6 { r##" class="paper" fill="#fff""## } else { "" };
                let (x, percent) = (centre(left, column), weight * 100.0);
                write!(
                    f,
                    r#"<text x="{x}" y="{y}" font-size="10" text-anchor="middle"{colour}>{percent:.0}</text>"#
                )?;
            }
        }
        f.write_str("</g>")
    }
}

/// A row's or a column's name, with its spaces and its arrow made faint.
fn label(name: &str) -> String {
    let faint =
        |text: String, sign| text.replace(sign, &format!(r#"<tspan fill-opacity=".35">{sign}</tspan>"#));
    ["▁", "→"].into_iter().fold(Escaped(name).to_string(), faint)
}

/// `rest` writes the other attributes, and the contents.
fn drawn(class: &str, rest: impl FnOnce(&mut String) -> fmt::Result) -> String {
    let mut svg = format!(r#"<svg xmlns="http://www.w3.org/2000/svg" role="img" class="{class}" "#);
    rest(&mut svg).expect("a string takes any text");
    svg + "</svg>"
}
