//! One alignment from those of the two directions (Koehn et al., 2005).

use std::collections::BTreeSet;

use super::Link;

const NEIGHBOURS: [[isize; 2]; 8] = [[-1, 0], [0, -1], [1, 0], [0, 1], [-1, -1], [-1, 1], [1, -1], [1, 1]];

/// Starts with the links that both directions have. Then it grows into those that either has: into a neighbour,
/// diagonals too, if one of its words has no link yet, and finally into any whose two words have none.
pub fn grow_diag_final_and(of_source: &[Option<usize>], of_target: &[Option<usize>]) -> Vec<Link> {
    let forward = of_source.iter().enumerate().filter_map(|(source, &target)| Some([source, target?]));
    let backward = of_target.iter().enumerate().filter_map(|(target, &source)| Some([source?, target]));
    let mut either = BTreeSet::from_iter(forward.clone().chain(backward.clone()));
    let mut is_linked = [of_source.len(), of_target.len()].map(|words| vec![false; words]);
    // Takes a link that either direction has, if it has at least this many words without a link.
    let mut take = |link: Link, new_words: usize| {
        let is_taken =
            either.remove(&link) && (0..2).filter(|&side| !is_linked[side][link[side]]).count() >= new_words;
        if is_taken {
            (0..2).for_each(|side| is_linked[side][link[side]] = true);
        }
        is_taken
    };

    let both = forward.clone().filter(|&[source, target]| of_target[target] == Some(source));
    let mut links = Vec::from_iter(both.filter(|&link| take(link, 0)));
    let mut grown = 0;
    while let Some(&link) = links.get(grown) {
        let neighbours = NEIGHBOURS.map(|step| [0, 1].map(|side| link[side].wrapping_add_signed(step[side])));
        links.extend(neighbours.into_iter().filter(|&link| take(link, 1)));
        grown += 1;
    }
    links.extend(backward.chain(forward).filter(|&link| take(link, 2)));
    links.sort_unstable();
    links
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_need_one_free_word_and_other_links_need_two() {
        // Both have 0-0 and 1-1. 1-2 grows from 1-1, and 2-3 from that by a diagonal. 5-5 is far from all and
        // free at both ends. 4-0 is far too, and its target is taken.
        let of_source = [Some(0), Some(1), Some(3), None, Some(0), None];
        let of_target = [Some(0), Some(1), Some(1), None, None, Some(5)];
        assert_eq!(grow_diag_final_and(&of_source, &of_target), [[0, 0], [1, 1], [1, 2], [2, 3], [5, 5]]);
    }
}
