//! End-to-end tests, and comparisons with outside implementations.

mod command;
mod corpora;
mod crashes;
mod data;
mod decoding;
mod downloads;
mod evaluation;
mod fixtures;
mod gpu;
mod inspect;
mod limits;
mod manual;
mod model;
mod outside;
mod posterior;
mod pretrained;
mod pytorch;
mod rnn;
mod sacrebleu;
mod search;
mod speed;
mod systems;
mod toy;
mod training;
mod tuning;
