//! Attention for the few queries of a decoding step, in f32.
//!
//! The work is small, and the wait for memory is what counts. So each head of each query has a block, whose
//! threads read many keys at once: a group of lanes shares each key, four columns to a lane. Every group keeps
//! a softmax over its own keys, and the groups are joined at the end.

use std::array;

use super::bias::Bias;
use super::head::{Columns, Head, load_range};
use super::softmax::{Softmax, score};
use crate::kernels::Kernel;
use crate::kernels::index::report_bad_id;
use crate::ptx::*;

/// The widths of the aligned variants.
pub const WIDTHS: &[u32] = &[32, 64, 128];
const THREADS: u32 = 128;
/// How many keys a group asks for before it waits for one.
const IN_FLIGHT: usize = 4;

pub struct Decoding {
    pub columns: Columns,
}

impl Kernel for Decoding {
    fn name(&self) -> String {
        format!("attention_decoding_{}", self.columns)
    }

    fn body(&self) {
        let head = Head::declare(self.columns);
        let [q, k, v] = ["q", "k", "v"].map(|name| head.matrix(name));
        let [start, end] = load_range(input("ranges"), head.place, constant(true));
        let (key_rows, has_list) = (input::<u32>("key_rows"), parameter::<u32>("has_list").eq(1));
        let (keys, faults, out) = (parameter::<u32>("keys"), output("faults"), output("out"));
        let (bias, has_bias) = (Bias::declare(head), parameter::<u32>("has_bias").eq(1));

        let lanes = self.columns.count() / 4;
        let (groups, group, column) = (THREADS / lanes, thread() / lanes, thread() % lanes * 4);
        let (softmax, mixed) = (Softmax::new(1), [0.0; 4].map(variable::<f32>));
        // Every lane takes every round, since the shuffles need them all.
        for_batches::<IN_FLIGHT>(start, end, groups, |firsts| {
            let places = firsts.map(|(first, _)| first + group);
            let rows = places.map(|place| {
                let listed = key_rows.at(place).load_if(has_list & place.lt(end), 0);
                (has_list.select(listed, place), place.lt(end))
            });
            let rows_to_read = rows.map(|(row, is_seen)| (row, is_seen & row.lt(keys)));
            let values = rows_to_read.map(|(row, wanted)| v.load([row, head.part + column], wanted));

            let biases = places.map(|place| bias.between(end - 1, place, has_bias));

            let dots = [0.0; IN_FLIGHT].map(variable::<f32>);
            head.for_each_part(|part| {
                let query = q.load([head.place, part + column], constant(true));
                for (dot, (row, wanted)) in dots.iter().zip(rows_to_read) {
                    let key = k.load([row, part + column], wanted);
                    query.iter().zip(key).for_each(|(&a, b)| dot.add_product(a, b));
                }
            });
            let dots = dots.map(|dot| dot.get().warp_reduce(lanes, |a, b| a + b));
            let scores: [_; IN_FLIGHT] =
                array::from_fn(|i| score(dots[i], head.scale, Some(biases[i]), rows[i].1));
            for (power, value) in softmax.add(&scores, &mixed).into_iter().zip(values) {
                mixed.iter().zip(value).for_each(|(sum, x)| sum.add_product(power, x));
            }

            for (row, is_seen) in rows {
                when(is_seen & row.ge(keys), || report_bad_id(faults, row, keys));
            }
        });

        comment("join the groups, a column to a thread");
        let columns = self.columns.count();
        let (ceilings, totals, sums) = (shared(groups), shared(groups), shared(groups * columns));
        ceilings.at(group).store_if(column.eq(0), softmax.ceiling());
        totals.at(group).store_if(column.eq(0), softmax.total());
        sums.at(thread() * 4).store_vector(mixed.map(Variable::get));
        barrier();
        return_if(thread().ge(columns));
        let ceilings: Vec<_> = (0..groups).map(|group| ceilings.at(group).load()).collect();
        let (total, sum, own_sums) = (variable(0.0), variable(0.0), sums.at(thread()));
        for (group, share) in (0u32..).zip(Softmax::new(1).add(&ceilings, &[])) {
            total.add_product(share, totals.at(group).load());
            sum.add_product(share, own_sums.at(group * columns).load());
        }
        let mean = start.lt(end).select(sum.get() / total.get(), 0.0);
        head.store(out, [head.place, thread()], constant(true), [mean]);
    }

    fn threads(&self) -> u32 {
        THREADS
    }
}
