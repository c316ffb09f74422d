//! The report's sample translations and attention maps.

use std::fmt;

use super::Page;
use crate::inspect::{Escaped, heading};
use crate::report::samples::Gallery;
use crate::text::nfc;

/// The most validations that a sample, or the strip of maps, is shown at.
const MOST_SHOWN: usize = 8;

impl Page<'_> {
    pub(super) fn samples(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Some((_, newest @ [_, ..], _)) = self.journal.samples().next_back() else { return Ok(()) };
        f.write_str(
            r#"<section id="samples"><h2>Sample translations</h2>
<p>Validation sentences, with a row for each change.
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
            let bare =
                |word: &str| nfc(word).trim_matches(|end: char| end.is_ascii_punctuation()).to_lowercase();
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

    pub(super) fn attention(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Some(Gallery { step, cross, heads }) = self.gallery else { return Ok(()) };
        write!(
            f,
            r#"<section id="attention"><h2>Attention</h2>
<p>The model reads one validation pair. A row is named: the token that the decoder reads → the token to write.
It shows, in percent, where in the source the decoder then looks. <code>nmt serve</code> shows the arithmetic.</p>
<div class="alignment"><div class="card scrolls" tabindex="0">{}</div>
<div><h3>The same map during training</h3><div class="strip">"#,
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
}

/// The first, the last, and some between them. More are early, since most changes then.
fn spread<T>(all: &[T]) -> impl Iterator<Item = &T> {
    let count = all.len().min(MOST_SHOWN);
    let skipped = move |index: usize| (all.len() - count) * index.pow(3) / (count - 1).max(1).pow(3);
    (0..count).map(move |index| &all[index + skipped(index)])
}
