//! What is done to a text before a model sees it.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{Pair, nfc};

/// Punctuation counts only inside a word or a number: `brother's`, `ilé-ìwé`, `603,550`.
static WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\d+(?:[.,]\d+)+\b|\w+(?:['-]\w+)*").expect("a valid pattern"));

/// The words of a text in lower case, with one space between them and no punctuation around them.
///
/// ```
/// let words = atumpan_nmt::text::lowercase_words("Ɔkaa sɛ, “Where’s Abel?”");
/// assert_eq!(words, "ɔkaa sɛ where's abel");
/// ```
pub fn lowercase_words(text: &str) -> String {
    let lower = text.to_lowercase().replace('’', "'");
    Vec::from_iter(WORD.find_iter(&nfc(&lower)).map(|word| word.as_str())).join(" ")
}

/// The text in plain ASCII: Twi without `ɛ` and `ɔ`, Yoruba without marks, other scripts in Latin letters.
pub fn plain_ascii(text: &str) -> String {
    deunicode::deunicode_with_tofu(&nfc(text), "?").trim().into()
}

/// One half of a cascade `X → v → T`, where `v` is the target in [plain ASCII](plain_ascii).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    /// From the source to the target in plain ASCII letters
    Plain,
    /// From those letters to the target in full
    Restore,
}

/// How a model's texts differ from the corpus's. It is stored with the model. Applying it twice changes nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Preprocessing {
    /// Whether both sides are [`lowercase_words`].
    pub lowercase_words: bool,
    /// Which half of a cascade the model is, if any.
    pub stage: Option<Stage>,
}

impl Preprocessing {
    /// A text as the model reads it.
    pub fn source<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.apply(text, self.stage == Some(Stage::Restore))
    }

    /// A text as the model would write it.
    pub fn target<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.apply(text, self.stage == Some(Stage::Plain))
    }

    /// What the model learns from a pair of the corpus. The second stage of a cascade needs only the target.
    pub fn pair(&self, Pair { source, target }: &Pair) -> Pair {
        let source = if self.stage == Some(Stage::Restore) { target } else { source };
        Pair { source: self.source(source).into(), target: self.target(target).into() }
    }

    fn apply<'a>(&self, text: &'a str, is_plain: bool) -> Cow<'a, str> {
        let text = if is_plain { plain_ascii(text).into() } else { Cow::from(text) };
        if self.lowercase_words { lowercase_words(&text).into() } else { text }
    }
}

#[cfg(test)]
mod tests {
    use atumpan_tensor::testing::seeded;
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn words_keep_their_marks_and_their_inner_punctuation() {
        let text = "“O\u{323}mọ náà wà ní ilé-ìwé” — nʼano, 603,550 (Ẹ\u{301}kọ́)...";
        assert_eq!(lowercase_words(text), "ọmọ náà wà ní ilé-ìwé nʼano 603,550 ẹ\u{301}kọ́");
        assert_eq!(lowercase_words("?! …"), "");
    }

    #[test]
    fn the_first_stage_writes_what_the_second_reads() {
        let pair = Pair::new("He said: the work!", "Ɔkaa sɛ: iṣẹ́ rẹ̀!");
        let [first, second] = [Stage::Plain, Stage::Restore]
            .map(|stage| Preprocessing { lowercase_words: false, stage: Some(stage) }.pair(&pair));
        assert_eq!(first.sides(), [&pair.source, "Okaa se: ise re!"]);
        assert_eq!(second.sides(), [&first.target, &pair.target]);
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn a_second_pass_changes_nothing(
            text in "[aZƆɛẹİΣ中1-3'’ʼ.,_ \u{301}\u{323}-]{0,12}",
            lowercase_words: bool,
            is_plain: bool,
        ) {
            let preprocessing = Preprocessing { lowercase_words, stage: is_plain.then_some(Stage::Plain) };
            let once = preprocessing.target(&text);
            prop_assert_eq!(&preprocessing.target(&once), &once);
        }
    }
}
