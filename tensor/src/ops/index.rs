//! Ops that move elements by index. An id outside its axis is an error when a result is next read.

use crate::{DType, Tensor};

impl Tensor {
    /// `out[i, j] = self[i, ids[i, j]]` for axis 1, and alike for the others. On the other axes, `ids`
    /// broadcasts to this tensor's shape.
    #[track_caller]
    pub fn gather(&self, axis: isize, ids: &Tensor) -> Tensor {
        let (axis, ids) = self.fitted_ids("gather", axis, ids);
        let out = self.empty_like(ids.shape());
        out.backend().gather(self, axis, &ids, &out);
        out
    }

    /// The reverse of [`gather`](Self::gather), in place: `self[i, ids[i, j]] = values[i, j]` for axis 1.
    /// Of values with the same id, the last stays.
    #[track_caller]
    pub fn scatter(&self, axis: isize, ids: &Tensor, values: &Tensor) {
        self.write_at("scatter", axis, ids, values, false);
    }

    /// As [`scatter`](Self::scatter), but each value is added to its place.
    #[track_caller]
    pub fn scatter_add(&self, axis: isize, ids: &Tensor, values: &Tensor) {
        self.write_at("scatter_add", axis, ids, values, true);
    }

    #[track_caller]
    fn write_at(&self, op: &str, axis: isize, ids: &Tensor, values: &Tensor, accumulate: bool) {
        self.check_partner(op, values, self.dtype());
        let (axis, ids) = self.fitted_ids(op, axis, &self.operand(op, ids));
        let values = self.operand(op, values).stretched(op, ids.shape());
        self.backend().scatter(&values, axis, &ids, accumulate, self);
    }

    /// The slices along `axis` that a vector of ids names. For axis 0, it looks up rows of a table.
    #[track_caller]
    pub fn index_select(&self, axis: isize, ids: &Tensor) -> Tensor {
        self.gather(axis, &self.ids_along(axis, ids))
    }

    /// Turns a vector of ids into the form in which [`gather`](Self::gather) takes whole slices.
    #[track_caller]
    pub fn ids_along(&self, axis: isize, ids: &Tensor) -> Tensor {
        assert!(ids.rank() == 1, "index_select: ids of shape {:?} are not a vector", ids.shape());
        let mut shape = vec![1; self.rank()];
        shape[self.axis("index_select", axis)] = ids.len();
        ids.reshape(shape)
    }

    /// Joins tensors end to end along an axis.
    #[track_caller]
    pub fn concat(parts: &[Tensor], axis: isize) -> Tensor {
        let Some(first) = parts.first() else { panic!("concat: there is nothing to join") };
        let along = first.axis("concat", axis);
        for part in parts {
            first.check_partner("concat", part, first.dtype());
            let fits = part.rank() == first.rank() && part.shape_with(along, 0) == first.shape_with(along, 0);
            assert!(
                fits,
                "concat: shapes {:?} and {:?} differ off axis {along}",
                first.shape(),
                part.shape()
            );
        }
        let out = first.empty_like(&first.shape_with(along, parts.iter().map(|part| part.size(axis)).sum()));
        let mut start = 0;
        for part in parts {
            out.slice(axis, start..start + part.size(axis)).assign(part);
            start += part.size(axis);
        }
        out
    }

    /// Joins tensors of one shape along a new axis.
    #[track_caller]
    pub fn stack(parts: &[Tensor], axis: isize) -> Tensor {
        Self::concat(&parts.iter().map(|part| part.unsqueeze(axis)).collect::<Vec<_>>(), axis)
    }

    #[track_caller]
    fn fitted_ids(&self, op: &str, axis: isize, ids: &Tensor) -> (usize, Tensor) {
        self.check_partner(op, ids, DType::U32);
        let axis = self.axis(op, axis);
        assert!(ids.rank() == self.rank(), "{op}: ids {:?} do not fit shape {:?}", ids.shape(), self.shape());
        (axis, ids.stretched(op, &self.shape_with(axis, ids.shape()[axis])))
    }
}
