//! End-to-end tests, and comparisons with outside implementations.

mod command;
mod corpora;
mod decoding;
mod fixtures;
mod gpu;
mod model;
mod outside;
mod pretrained;
mod pytorch;
mod sacrebleu;
mod search;
mod training;
