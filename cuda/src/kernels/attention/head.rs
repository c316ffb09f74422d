//! Which head a block works on, and how it reads and writes that head's columns.

use std::array;
use std::fmt::{self, Display};

use crate::ptx::*;

/// The columns of a head that a block holds at once. Zeros stand for those past the head's end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Columns {
    /// A whole head of up to this width, read four neighbours at a time.
    Aligned(u32),
    /// One part of a head of any width, with any strides. Each part's block computes the scores for itself.
    Any,
}

impl Columns {
    pub fn count(self) -> u32 {
        if let Self::Aligned(width) = self { width } else { 64 }
    }
}

impl Display for Columns {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Self::Aligned(width) = self { width.fmt(f) } else { f.write_str("any") }
    }
}

/// A block's share of the work.
#[derive(Clone, Copy)]
pub struct Head {
    pub columns: Columns,
    /// Which query, or which tile of rows.
    pub place: Value<u32>,
    /// Which head.
    pub index: Value<u32>,
    /// The first of the head's columns that this block writes.
    pub part: Value<u32>,
    /// The factor on each dot product.
    pub scale: Value<f32>,
    /// How many there are.
    pub heads: Value<u32>,
    width: Value<u32>,
}

impl Head {
    /// Declares a kernel's first parameters. Blocks are numbered `[places, heads, parts]`.
    pub fn declare(columns: Columns) -> Self {
        let (heads, width) = (parameter::<u32>("heads"), parameter::<u32>("head_width"));
        let scale = parameter("scale");
        let (pair, part) = if columns == Columns::Any {
            let parts = (width + (columns.count() - 1)) / columns.count();
            (block(0) / parts, block(0) % parts * columns.count())
        } else {
            (block(0), constant(0))
        };
        Self { columns, place: pair / heads, index: pair % heads, part, scale, heads, width }
    }

    /// Declares the parameters of a `[rows, heads·width]` input.
    pub fn matrix(self, name: &str) -> Matrix {
        let first = input(name);
        let [row_stride, column_stride] =
            ["row", "column"].map(|axis| parameter::<u32>(&format!("{name}_{axis}_stride")));
        Matrix {
            head: self,
            first: first.at(self.index * self.width * column_stride),
            row_stride,
            column_stride,
        }
    }

    /// Runs `body` on the first column of each part of the head.
    pub fn for_each_part(self, body: impl FnOnce(Value<u32>)) {
        match self.columns {
            Columns::Aligned(_) => body(constant(0)),
            Columns::Any => for_range(0, self.width, self.columns.count(), body),
        }
    }

    /// Writes neighbours to the contiguous `out: [rows, heads·width]`. `column` counts within this block's part.
    pub fn store<const N: usize>(
        self,
        out: Pointer<f32>,
        [row, column]: [Value<u32>; 2],
        wanted: Value<bool>,
        values: [Value<f32>; N],
    ) {
        let column = self.part + column;
        let first = out.at(row.mul_add(self.heads, self.index).mul_add(self.width, column));
        match self.columns {
            Columns::Aligned(_) => first.store_vector_if(wanted & column.lt(self.width), values),
            Columns::Any => (0u32..).zip(values).for_each(|(i, value)| {
                first.at(i).store_if(wanted & (column + i).lt(self.width), value);
            }),
        }
    }
}

/// One head's columns of an input.
#[derive(Clone, Copy)]
pub struct Matrix {
    head: Head,
    first: Pointer<f32>,
    row_stride: Value<u32>,
    column_stride: Value<u32>,
}

impl Matrix {
    /// Four neighbours in a row. A row that is not `wanted` may never have been written: it gives zeros, unread.
    pub fn load(self, [row, column]: [Value<u32>; 2], wanted: Value<bool>) -> [Value<f32>; 4] {
        let is_inside = |column: Value<u32>| wanted & column.lt(self.head.width);
        let at = |offset| self.first.at(row.mul_add(self.row_stride, offset));
        match self.head.columns {
            Columns::Aligned(_) => at(column).load_vector_if(is_inside(column), 0.0),
            Columns::Any => array::from_fn(|i| column + i as u32)
                .map(|column| at(column * self.column_stride).load_if(is_inside(column), 0.0)),
        }
    }
}

/// Where the partners of a row start and end, from one of the pattern's `[rows, 2]` tables.
pub fn load_range(table: Pointer<u32>, row: Value<u32>, is_listed: Value<bool>) -> [Value<u32>; 2] {
    let range = table.at(row * 2);
    [range, range.at(1)].map(|bound| bound.load_if(is_listed, 0))
}
