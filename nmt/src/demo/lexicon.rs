//! The words of the demo, English first. The Twi is in Asante spelling.

/// An English word or phrase, and its Twi.
pub(super) type Entry = (&'static str, &'static str);

/// A word in the singular and in the plural.
pub(super) type Forms = [Entry; 2];

/// Nouns, with the words that make sense beside them.
pub(super) struct Class {
    pub nouns: &'static [Forms],
    pub adjectives: &'static [Forms],
    pub numerals: &'static [Entry],
    /// Verbs that take these nouns as their object, in the past and in the future.
    pub verbs: &'static [[Entry; 2]],
}

const BIG: Forms = [("big", "kɛseɛ"), ("big", "akɛseɛ")];
const SMALL: Forms = [("small", "ketewa"), ("small", "nketewa")];
const WHITE: Forms = [("white", "fitaa"); 2];
const BLACK: Forms = [("black", "tuntum"); 2];
const RED: Forms = [("red", "kɔkɔɔ"); 2];
const NEW: Forms = [("new", "foforɔ"); 2];
const GOOD: Forms = [("good", "pa"); 2];
const BAD: Forms = [("bad", "bɔne"); 2];

const SEE: [Entry; 2] = [("saw", "hunuu"), ("will see", "bɛhunu")];
const SEEK: [Entry; 2] = [("looked for", "hwehwɛɛ"), ("will look for", "bɛhwehwɛ")];
const CALL: [Entry; 2] = [("called", "frɛɛ"), ("will call", "bɛfrɛ")];
const HELP: [Entry; 2] = [("helped", "boaa"), ("will help", "bɛboa")];
const BUY: [Entry; 2] = [("bought", "tɔɔ"), ("will buy", "bɛtɔ")];
const TAKE: [Entry; 2] = [("took", "faa"), ("will take", "bɛfa")];

const NUMERALS: &[Entry] = &[("two", "mmienu"), ("three", "mmiɛnsa"), ("four", "ɛnan"), ("five", "enum")];

pub(super) const PEOPLE: Class = Class {
    nouns: &[
        [("man", "ɔbarima"), ("men", "mmarima")],
        [("woman", "ɔbaa"), ("women", "mmaa")],
        [("child", "abɔfra"), ("children", "mmɔfra")],
        [("king", "ɔhene"), ("kings", "ahemfo")],
        [("priest", "ɔsɔfoɔ"), ("priests", "asɔfoɔ")],
        [("farmer", "okuafoɔ"), ("farmers", "akuafoɔ")],
        [("stranger", "ɔhɔhoɔ"), ("strangers", "ahɔhoɔ")],
    ],
    adjectives: &[GOOD, BAD],
    // Twi counts people with numerals of their own.
    numerals: &[("two", "baanu"), ("three", "baasa"), ("four", "baanan"), ("five", "baanum")],
    verbs: &[SEE, SEEK, CALL, HELP],
};

pub(super) const ANIMALS: Class = Class {
    nouns: &[
        [("horse", "ɔpɔnkɔ"), ("horses", "apɔnkɔ")],
        [("dog", "ɔkraman"), ("dogs", "nkraman")],
        [("goat", "abirekyie"), ("goats", "mmirekyie")],
        [("donkey", "afunumu"), ("donkeys", "mfunumu")],
        [("bird", "anomaa"), ("birds", "nnomaa")],
    ],
    adjectives: &[BIG, SMALL, WHITE, BLACK],
    numerals: NUMERALS,
    verbs: &[SEE, SEEK, BUY],
};

/// These nouns start with a consonant, like those of [`FAMILY`], so a possessor before them elides nothing.
pub(super) const THINGS: Class = Class {
    nouns: &[
        [("cup", "kuruwa"), ("cups", "nkuruwa")],
        [("basket", "kɛntɛn"), ("baskets", "nkɛntɛn")],
        [("lamp", "kanea"), ("lamps", "nkanea")],
        [("ring", "kawa"), ("rings", "nkawa")],
        [("book", "nwoma"), ("books", "nwoma")],
    ],
    adjectives: &[BIG, SMALL, WHITE, RED, NEW],
    numerals: NUMERALS,
    verbs: &[SEE, SEEK, BUY, TAKE],
};

pub(super) const FAMILY: &[Entry] = &[
    ("mother", "maame"),
    ("brother", "nuabarima"),
    ("sister", "nuabaa"),
    ("son", "babarima"),
    ("daughter", "babaa"),
];

pub(super) const THE: Entry = ("the", "no");
pub(super) const DETERMINERS: &[Entry] = &[THE, ("a", "bi"), ("this", "yi")];
pub(super) const POSSESSIVES: &[Entry] = &[("my", "me"), ("your", "wo"), ("our", "yɛn"), ("their", "wɔn")];

/// A preposition, which Twi puts after the noun, and a noun that goes with it.
pub(super) const PLACES: &[[Entry; 2]] = &[
    [("in", "mu"), ("town", "kuro")],
    [("in", "mu"), ("garden", "turo")],
    [("on", "so"), ("mountain", "bepɔ")],
    [("on", "so"), ("road", "ɛkwan")],
    [("under", "ase"), ("tree", "dua")],
    [("by", "ho"), ("well", "abura")],
];

/// The verb "to be at", which introduces a place in Twi. English needs no word for it.
pub(super) const AT: Entry = ("", "wɔ");
