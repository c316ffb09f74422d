//! Gather and scatter for any ids, strides and dtype.

use atumpan_tensor::backend::BinaryOp;

use super::report_if_first;
use crate::kernels::Kernel;
use crate::kernels::elementwise::arithmetic::binary;
use crate::kernels::stored::{Real, Stored, real};
use crate::kernels::walk::{Lanes, places};
use crate::ptx::*;

/// A thread fetches one element, or four of one row.
pub struct Gather(pub Lanes);

impl Kernel for Gather {
    fn name(&self) -> String {
        format!("gather_{}", self.0.name())
    }

    fn body(&self) {
        match self.0 {
            Lanes::F32x4 => gather::<f32, 4>(self.0),
            Lanes::F32 => gather::<f32, 1>(self.0),
            Lanes::F64 => gather::<f64, 1>(self.0),
        }
    }
}

fn gather<T: Real, const N: usize>(lanes: Lanes) {
    let places = places(lanes, &["out", "table", "ids"]);
    let [in_out, in_table, in_ids] = [0, 1, 2].map(|operand| places[operand].index);
    let (out, table) = (Stored::output("out"), Stored::input("table"));
    let (ids, faults) = (input::<u32>("ids"), output::<u32>("faults"));
    let [size, stride] = ["size", "stride"].map(parameter::<u32>);

    let id = ids.at(in_ids).load();
    when_else(
        id.lt(size),
        || out.store(in_out, table.load::<T, N>(id.mul_add(stride, in_table))),
        || {
            out.store(in_out, [real::<T>(f64::NAN).in_register(); N]);
            report_if_first(faults, ids, in_ids, size);
        },
    );
}

/// A thread goes along the axis, in order. No other thread writes to its line of the table.
pub struct Scatter(pub Lanes);

impl Kernel for Scatter {
    fn name(&self) -> String {
        format!("scatter_{}", self.0.name())
    }

    fn body(&self) {
        if self.0 == Lanes::F64 { scatter::<f64>(self.0) } else { scatter::<f32>(self.0) }
    }
}

fn scatter<T: Real>(lanes: Lanes) {
    let places = places(lanes, &["table", "x", "ids"]);
    let (table, x) = (Stored::output("table"), Stored::input("x"));
    let (ids, faults) = (input::<u32>("ids"), output::<u32>("faults"));
    let [size, length, accumulate] = ["size", "length", "accumulate"].map(parameter::<u32>);
    let strides = ["table_stride", "x_stride", "ids_stride"].map(parameter::<u32>);
    let [in_table, in_x, in_ids] = [0, 1, 2]
        .map(|operand| (strides[operand], places[operand].index))
        .map(|(stride, start)| move |i: Value<u32>| i.mul_add(stride, start));

    for_range(0, length, 1, |i| {
        let id = ids.at(in_ids(i)).load();
        let write = || {
            let value = variable(x.load::<T, 1>(in_x(i))[0]);
            when(accumulate.eq(1), || {
                value.update(|value| binary(BinaryOp::Add, table.load::<T, 1>(in_table(id))[0], value));
            });
            table.store(in_table(id), [value.get()]);
        };
        when_else(id.lt(size), write, || report_if_first(faults, ids, in_ids(i), size));
    });
}
