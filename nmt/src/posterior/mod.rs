//! Posterior decoding (Adjeisah et al., 2020). With source X, an intermediate sequence v and target T:
//!
//! ```text
//! T* = argmax_T  Σ_v P(T|v) · P(v|X)^λ        (12)
//!    ≈ argmax_T  max_v P(T|v) · P(v|X)^λ      (13)
//! P(T|v) = P(v|T) · P(T) / P(v)               (14)
//! ```
//!
//! [`spell`] turns a search's hypotheses into [`Candidate`]s, and can pool the segmentations of a text.
//! [`cascade`] takes each of them as a v for a second model. [`Posterior::rank`] then orders the candidates, by
//! the equations in `equations.rs`. All of that works on any model, toys included.
//!
//! A [`Translator`](crate::Translator) does it with real [`Models`]. It can [`tune`](crate::Translator::tune) the
//! weights, and a [`Tuning`] keeps them in the model's folder.

mod candidate;
mod equations;
mod models;
mod risk;
mod stored;
mod tune;
mod weight_search;

pub use candidate::{Candidate, Path, cascade, spell};
pub use equations::{Over, Posterior, Term, TermWeights};
pub use models::Models;
pub use risk::expected_utilities;
pub use stored::Tuning;
pub use tune::{Goal, Tuned};
pub use weight_search::search_weights;
