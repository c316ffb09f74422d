use std::sync::LazyLock;

use approx::assert_abs_diff_eq;

use super::decoder::DISTORTION_LIMIT;
use super::features::*;
use super::*;
use crate::demo;
use crate::language_model::END;

static MODEL: LazyLock<PhraseModel> = LazyLock::new(|| PhraseModel::train(&demo::corpus(400, 1)).unwrap());

#[test]
fn alignment_finds_crossing_links_and_tells_repeated_words_apart_by_place() {
    // Token n translates token n, and the first two words change places.
    let mut rng = fastrand::Rng::with_seed(1);
    let mut sources = Vec::from_iter((0..200).map(|_| Vec::from_iter((0..8).map(|_| rng.u32(0..40)))));
    sources[0] = vec![1, 2, 3, 4, 9, 5, 9, 6];
    let targets =
        Vec::from_iter(sources.iter().map(|source| [&[source[1], source[0]], &source[2..]].concat()));
    let pairs =
        Vec::from_iter(sources.iter().zip(&targets).map(|(source, target)| [&source[..], &target[..]]));
    let expected = [[0, 1], [1, 0], [2, 2], [3, 3], [4, 4], [5, 5], [6, 6], [7, 7]];
    assert_eq!(alignment::align(&pairs, [40, 40])[0], expected);
}

#[test]
fn extraction_gives_the_24_phrase_pairs_of_koehns_example_less_those_too_long() {
    // michael assumes that he will stay in the house / michael geht davon aus , dass er im haus bleibt
    let links = [[0, 0], [1, 1], [1, 2], [1, 3], [2, 5], [3, 6], [4, 9], [5, 9], [6, 7], [7, 7], [8, 8]];
    let table = Table::new(bitext::index(&[[&[9; 9], &[9; 10]]], &[links.into()]));
    // Places count from 1, after the marker.
    assert_eq!(table.extract(2..3), [2..5, 2..6]);
    assert_eq!(table.extract(5..10), vec![8..11; 1]);
    assert!(table.extract(5..6).is_empty() && table.extract(4..7).is_empty());
    let spans = (1..10).flat_map(|start| (start + 1..=10).map(move |end| start..end));
    // Two pairs run from "michael" or "assumes" to the end, with more than seven words.
    assert_eq!(spans.map(|span| table.extract(span).len()).sum::<usize>(), 24 - 2);
}

#[test]
fn a_phrase_pair_has_its_relative_frequencies_lexical_weights_and_orientations() {
    let ([a, b], [x, y, z]) = ([3, 4], [3, 4, 5]);
    let pairs: [alignment::Sentences; 4] =
        [[&[a], &[x]], [&[a, b], &[z, x]], [&[a], &[y]], [&[b, b], &[x, x]]];
    let links = [vec![[0, 0]], vec![[0, 1], [1, 0]], vec![[0, 0]], vec![[0, 0], [1, 1]]];
    let table = Table::new(bitext::index(&pairs, &links));
    let entry = |source: &[Token]| table.translations(source).unwrap()[0].clone();
    let close = |logs: &[f32], expected: &[f32]| {
        assert_abs_diff_eq!(&Vec::from_iter(logs.iter().map(|log| log.exp()))[..], expected, epsilon = 1e-6);
    };
    // `a` gives `x` two times in three, and `x` comes from `a` two times in four.
    assert_eq!(entry(&[a]).target, [x]);
    close(&entry(&[a]).features[..4], &[2.0 / 3.0, 0.5, 2.0 / 3.0, 0.5]);
    close(&entry(&[a]).log_orientations[0], &[1.5 / 3.5, 1.5 / 3.5, 0.5 / 3.5]);
    close(&entry(&[a]).log_orientations[1], &[1.5 / 3.5, 0.5 / 3.5, 1.5 / 3.5]);
    // Word by word: w(z|b) · w(x|a), and w(a|x) · w(b|z).
    close(&entry(&[a, b]).features[..4], &[1.0, 1.0, 2.0 / 9.0, 0.5]);
    assert_eq!(table.translations(&[b, a]), None);
}

/// The score of every derivation that goes on from `chosen`.
fn exhaustive<'a>(chart: &'a Chart<'a>, chosen: &mut Vec<&'a Choice<'a>>, scores: &mut Vec<f32>) {
    let covered = Vec::from_iter(chosen.iter().flat_map(|choice| choice.span.clone()));
    if covered.len() == chart.words() {
        let tokens =
            Vec::from_iter(chosen.iter().flat_map(|choice| choice.entry.target.clone()).chain([END]));
        let language_model = MODEL.language_model.advance(MODEL.language_model.start(), &tokens).0 as f32;
        let previous = [None].into_iter().chain(chosen.iter().copied().map(Some));
        let joins = chosen.iter().zip(previous).flat_map(|(choice, previous)| choice.joining(previous));
        let joins: f32 = joins.map(|(feature, value)| MODEL.weights[feature] * value).sum();
        scores.push(
            chosen.iter().map(|choice| choice.score).sum::<f32>()
                + joins
                + MODEL.weights[LANGUAGE_MODEL] * language_model,
        );
    }
    let spans = (0..chart.words()).flat_map(|start| (start + 1..=chart.words()).map(move |end| start..end));
    for choice in spans
        .filter(|span| !covered.iter().any(|word| span.contains(word)))
        .flat_map(|span| chart.choices(span))
    {
        chosen.push(choice);
        exhaustive(chart, chosen, scores);
        chosen.pop();
    }
}

#[test]
fn a_wide_search_lists_derivations_as_exhaustive_enumeration_does() {
    let mut sentence = MODEL.look_up("child sees a dog Kumasi");
    sentence
        .entries
        .iter_mut()
        .flatten()
        .for_each(|entries| *entries = entries[..entries.len().min(3)].into());
    let chart = Chart::new(&sentence.entries, &MODEL.language_model, &MODEL.weights);
    let mut expected = Vec::new();
    exhaustive(&chart, &mut Vec::new(), &mut expected);
    expected.sort_by(|a, b| b.total_cmp(a));
    let search = Search::run(&chart, &MODEL.language_model, &MODEL.weights, 100_000);
    let found = Vec::from_iter(search.derivations());
    assert!(found.len() == expected.len() && found.len() > 200, "{} of {}", found.len(), expected.len());
    for (derivation, expected) in found.iter().zip(expected) {
        assert_abs_diff_eq!(derivation.score, expected, epsilon = 1e-3);
        assert_abs_diff_eq!(dot(&MODEL.weights, &derivation.features), expected, epsilon = 1e-3);
    }
}

#[test]
fn a_search_that_is_paid_to_jump_covers_every_word_once_within_the_limit() {
    let line = "The small child sees a dog. ".repeat(30);
    let (sentence, mut weights) = (MODEL.look_up(&line), MODEL.weights);
    weights[DISTORTION] = 50.0;
    let chart = Chart::new(&sentence.entries, &MODEL.language_model, &weights);
    let search = Search::run(&chart, &MODEL.language_model, &weights, 1);
    let choices = search.derivations().next().unwrap().choices;
    let jumps = choices.windows(2).map(|two| two[0].span.end.abs_diff(two[1].span.start));
    assert_eq!(jumps.max(), Some(DISTORTION_LIMIT));
    let mut covered = Vec::from_iter(choices.iter().flat_map(|choice| choice.span.clone()));
    covered.sort_unstable();
    assert_eq!(covered, Vec::from_iter(0..210));
}

#[test]
fn unknown_words_pass_through_and_n_best_lists_are_distinct_and_sorted() {
    let found = MODEL.translate("The child sees McDonald, 42!", 100, 5);
    assert!(
        found[0].text.ends_with(" McDonald, 42!") && found[0].text.starts_with(char::is_uppercase),
        "{found:?}"
    );
    assert_eq!(HashSet::<&String>::from_iter(found.iter().map(|candidate| &candidate.text)).len(), 5);
    assert!(found.is_sorted_by(|a, b| a.score >= b.score));
    assert_eq!(found[0], MODEL.translate("The child sees McDonald, 42!", 100, 1)[0]);
    assert_eq!(MODEL.translate(" ", 100, 5)[0].text, "");
}

#[test]
fn tuning_mends_bad_weights_for_new_sentences_too() {
    let pairs = demo::corpus(180, 1);
    let mut model = PhraseModel::train(&pairs[..150]).unwrap();
    model.weights[LANGUAGE_MODEL] = 0.0;
    let right = |model: &PhraseModel| {
        pairs[165..].iter().filter(|pair| model.translate(&pair.source, 20, 1)[0].text == pair.target).count()
    };
    let (before, mut rounds) = (right(&model), Vec::new());
    let best = model.tune(&pairs[150..165], 1, &mut |_, bleu| rounds.push(bleu)).unwrap();
    assert!(best > rounds[0] + 5.0 && rounds.iter().all(|&bleu| bleu <= best), "{rounds:?}");
    assert!(right(&model) > before, "{before}");
}

#[test]
fn pairs_that_are_all_too_long_are_an_error() {
    let error = PhraseModel::train(&[Pair::new(&"a ".repeat(101), "b")]).err().unwrap();
    assert!(error.to_string().contains("no training pair has from 1 to 100"));
}

#[test]
fn a_file_with_a_link_out_of_range_is_refused() {
    let (folder, mut model) =
        (tempfile::tempdir().unwrap(), PhraseModel::train(&demo::corpus(20, 1)).unwrap());
    let path = folder.path().join(FILE);
    model.save(&path).unwrap();
    assert_eq!(
        PhraseModel::load(&path).unwrap().translate("A dog.", 10, 3),
        model.translate("A dog.", 10, 3)
    );
    model.table.source.links[1] = [1, 1 << 20];
    model.save(&path).unwrap();
    assert!(PhraseModel::load(&path).err().unwrap().to_string().contains("damaged"));
}
