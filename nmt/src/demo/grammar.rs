//! Rules that build a sentence in both languages at once. Each gives its parts in both orders.

use fastrand::Rng;

use super::lexicon::{
    ANIMALS, AT, Class, DETERMINERS, Entry, FAMILY, PEOPLE, PLACES, POSSESSIVES, THE, THINGS,
};
use crate::text::Pair;

const SINGULAR: usize = 0;
const PLURAL: usize = 1;
const NOTHING: Entry = ("", "");

/// Subject, verb, object and perhaps a place, in that order in both languages.
pub(super) fn sentence(rng: &mut Rng) -> Pair {
    let subject = person(rng);
    let (object, class) = match rng.u8(..3) {
        0 => (other_person(rng, &subject), &PEOPLE),
        1 => (described(rng, &ANIMALS), &ANIMALS),
        _ => (thing(rng), &THINGS),
    };
    let tenses = pick(rng, class.verbs);
    let verb = pick(rng, &tenses);
    let place = if rng.bool() { place(rng) } else { phrase(&[], &[]) };
    let parts = [entry(&subject), verb, entry(&object), entry(&place)];
    let clause = phrase(&parts, &parts);
    Pair { source: punctuate(&clause.source), target: punctuate(&clause.target) }
}

fn person(rng: &mut Rng) -> Pair {
    if rng.u8(..4) > 0 {
        return described(rng, &PEOPLE);
    }
    let relative = pick(rng, FAMILY);
    owned(rng, NOTHING, relative)
}

fn other_person(rng: &mut Rng, subject: &Pair) -> Pair {
    loop {
        let other = person(rng);
        if other != *subject {
            return other;
        }
    }
}

fn thing(rng: &mut Rng) -> Pair {
    if rng.bool() {
        return described(rng, &THINGS);
    }
    let (adjective, noun) = adjective_and_noun(rng, &THINGS, SINGULAR);
    owned(rng, adjective, noun)
}

/// "the two big horses" is "apɔnkɔ akɛseɛ mmienu no": horses big two the.
fn described(rng: &mut Rng, class: &Class) -> Pair {
    let (number, determiner, numeral) = match rng.u8(..3) {
        0 => (PLURAL, pick(rng, &[THE, NOTHING]), pick(rng, class.numerals)),
        _ => (SINGULAR, pick(rng, DETERMINERS), NOTHING),
    };
    let (adjective, noun) = adjective_and_noun(rng, class, number);
    phrase(&[determiner, numeral, adjective, noun], &[noun, adjective, numeral, determiner])
}

/// "my new cup" is "me kuruwa foforɔ", and "the king's cup" is "ɔhene no kuruwa": king the cup.
fn owned(rng: &mut Rng, adjective: Entry, noun: Entry) -> Pair {
    if rng.bool() {
        let owner = pick(rng, POSSESSIVES);
        return phrase(&[owner, adjective, noun], &[owner, noun, adjective]);
    }
    let (english, twi) = pick(rng, PEOPLE.nouns)[SINGULAR];
    let owner = (&*format!("{english}'s"), twi);
    phrase(&[THE, owner, adjective, noun], &[owner, THE, noun, adjective])
}

/// "under the tree" is "wɔ dua no ase": at tree the under.
fn place(rng: &mut Rng) -> Pair {
    let [relation, noun] = pick(rng, PLACES);
    phrase(&[relation, THE, noun], &[AT, noun, THE, relation])
}

fn adjective_and_noun(rng: &mut Rng, class: &Class, number: usize) -> (Entry, Entry) {
    let adjective = if rng.bool() { pick(rng, class.adjectives)[number] } else { NOTHING };
    (adjective, pick(rng, class.nouns)[number])
}

/// The English of the first parts, and the Twi of the second.
fn phrase(english_order: &[(&str, &str)], twi_order: &[(&str, &str)]) -> Pair {
    Pair {
        source: join(english_order.iter().map(|&(english, _)| english)),
        target: join(twi_order.iter().map(|&(_, twi)| twi)),
    }
}

fn entry(phrase: &Pair) -> (&str, &str) {
    (&phrase.source, &phrase.target)
}

fn join<'a>(words: impl Iterator<Item = &'a str>) -> String {
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

fn punctuate(clause: &str) -> String {
    let capital = clause.chars().take(1).flat_map(char::to_uppercase);
    capital.chain(clause.chars().skip(1)).chain(['.']).collect()
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}
