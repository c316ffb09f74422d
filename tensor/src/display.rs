//! Printing, in aligned rows, with the middle of long axes left out.

use std::fmt::{self, Debug, Display, Formatter};

use crate::{Result, Tensor};

/// How many entries are shown at each end of a long axis.
const ENDS: usize = 4;

/// `{:.2}` sets the decimals.
impl Display for Tensor {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let decimals = if self.dtype().is_float() { f.precision().unwrap_or(4) } else { 0 };
        match Shown::of(self, decimals) {
            Ok(shown) => shown.write(f, shown.width(), self.rank(), 1)?,
            Err(fault) => write!(f, "<{fault}>")?,
        }
        write!(f, " {} {:?}", self.dtype(), self.shape())
    }
}

impl Debug for Tensor {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{self} on {}", self.device())
    }
}

/// The part of a tensor that gets printed.
enum Shown {
    Number(String),
    Gap,
    Axis(Vec<Shown>),
}

impl Shown {
    fn of(x: &Tensor, decimals: usize) -> Result<Self> {
        let Some(&size) = x.shape().first() else {
            let value = x.item()?;
            let plain = value == 0.0 || !x.dtype().is_float() || (1e-4..1e6).contains(&value.abs());
            let text = if plain { format!("{value:.decimals$}") } else { format!("{value:.decimals$e}") };
            return Ok(Self::Number(text));
        };
        let entry = |index| Self::of(&x.at(0, index), decimals);
        let entries: Result<_> = if size > 2 * ENDS + 2 {
            (0..ENDS).map(entry).chain([Ok(Self::Gap)]).chain((size - ENDS..size).map(entry)).collect()
        } else {
            (0..size).map(entry).collect()
        };
        entries.map(Self::Axis)
    }

    fn width(&self) -> usize {
        match self {
            Self::Number(text) => text.len(),
            Self::Gap => 0,
            Self::Axis(entries) => entries.iter().map(Self::width).max().unwrap_or(0),
        }
    }

    fn write(&self, f: &mut Formatter, width: usize, rank: usize, indent: usize) -> fmt::Result {
        let entries = match self {
            Self::Number(text) => return write!(f, "{text:>width$}"),
            Self::Gap => return f.write_str("…"),
            Self::Axis(entries) => entries,
        };
        f.write_str("[")?;
        for (index, entry) in entries.iter().enumerate() {
            if index > 0 {
                let spaces = if rank == 1 { 1 } else { indent };
                write!(f, ",{}{:spaces$}", "\n".repeat(rank - 1), "")?;
            }
            entry.write(f, width, rank - 1, indent + 1)?;
        }
        f.write_str("]")
    }
}
