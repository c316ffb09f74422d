//! End-to-end tests, and comparisons with outside implementations.

mod corpora;
mod outside;
mod sacrebleu;
