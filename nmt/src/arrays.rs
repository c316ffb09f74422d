//! Named arrays of plain numbers in a safetensors file, for the models that count and do not learn weights.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use bytemuck::Pod;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use crate::files::replace;
use crate::{Error, Result};

/// The key in the file's metadata under which the CRC-32 of all the arrays stands.
const CHECKSUM: &str = "atumpan-crc32";

/// A kind of number that a file can hold.
pub(crate) trait Element: Pod {
    const DTYPE: Dtype;
}

impl Element for u8 {
    const DTYPE: Dtype = Dtype::U8;
}

impl Element for u32 {
    const DTYPE: Dtype = Dtype::U32;
}

impl Element for f32 {
    const DTYPE: Dtype = Dtype::F32;
}

/// An array with its name, ready to be written.
pub(crate) type Named<'a> = (String, TensorView<'a>);

pub(crate) fn named<T: Element>(name: impl Into<String>, values: &[T]) -> Named<'_> {
    let view = TensorView::new(T::DTYPE, vec![values.len()], bytemuck::cast_slice(values));
    (name.into(), view.expect("the shape is the length"))
}

/// Replaces the file in one step.
pub(crate) fn write(path: &Path, mut arrays: Vec<Named>) -> Result<()> {
    let note = HashMap::from([(CHECKSUM.into(), checksum(&mut arrays))]);
    replace(path, &safetensors::serialize(arrays, Some(note)).map_err(|cause| Error::file(path, cause))?)
}

fn checksum(arrays: &mut [Named]) -> String {
    arrays.sort_by(|a, b| a.0.cmp(&b.0));
    let mut checksum = flate2::Crc::new();
    arrays.iter().for_each(|(_, array)| checksum.update(array.data()));
    checksum.sum().to_string()
}

/// A file that is whole, and as it was saved.
pub(crate) struct Arrays {
    path: PathBuf,
    bytes: Vec<u8>,
}

impl Arrays {
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(|cause| Error::file(path, cause))?;
        let file = Self { path: path.into(), bytes };
        let found = checksum(&mut file.contents()?.tensors());
        let header = SafeTensors::read_metadata(&file.bytes).map_err(|cause| Error::file(path, cause))?.1;
        file.require(header.metadata().as_ref().and_then(|note| note.get(CHECKSUM)) == Some(&found))?;
        Ok(file)
    }

    pub fn read<T: Element>(&self, name: &str) -> Result<Vec<T>> {
        let array = self.contents()?.tensor(name).ok().filter(|array| array.dtype() == T::DTYPE);
        let missing = || Error::file(&self.path, format!("it has no array {name} of {}", T::DTYPE));
        let numbers = array.ok_or_else(missing)?.data().chunks_exact(size_of::<T>());
        Ok(numbers.map(bytemuck::pod_read_unaligned).collect())
    }

    /// Blames the file unless `is_sound`.
    pub fn require(&self, is_sound: bool) -> Result<()> {
        is_sound.then_some(()).ok_or_else(|| self.damaged())
    }

    pub fn damaged(&self) -> Error {
        Error::file(&self.path, "it has been altered or damaged since it was saved")
    }

    fn contents(&self) -> Result<SafeTensors<'_>> {
        SafeTensors::deserialize(&self.bytes).map_err(|cause| {
            Error::file(&self.path, format!("this is not a whole safetensors file ({cause})"))
        })
    }
}
