//! Named f32 tensors in a safetensors file.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use atumpan_tensor::{DType, Tensor};
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

use crate::files::Replacement;
use crate::{Error, Result};

const _: () = assert!(cfg!(target_endian = "little"), "safetensors files are little-endian");

/// The key of the one piece of text that a file can carry.
const NOTE: &str = "atumpan";

/// Replaces the file in one step. Tensors come from their device one at a time, so that this takes little memory.
pub fn write_tensors(path: &Path, tensors: &[(String, Tensor)], note: Option<String>) -> Result<()> {
    let mut end = 0;
    let describe = |(name, tensor): &(String, Tensor)| {
        let data_offsets = (end, end + tensor.len() * size_of::<f32>());
        end = data_offsets.1;
        (name.clone(), TensorInfo { dtype: Dtype::F32, shape: tensor.shape().into(), data_offsets })
    };
    let note = note.map(|note| HashMap::from([(NOTE.into(), note)]));
    let header =
        Metadata::new(note, tensors.iter().map(describe).collect()).expect("the tensors lie end to end");
    let mut header = serde_json::to_vec(&header).expect("a header is plain data");
    header.resize(header.len().next_multiple_of(8), b' ');

    let mut file = Replacement::of(path)?;
    let mut write = |bytes: &[u8]| file.write_all(bytes).map_err(|cause| Error::file(path, cause));
    write(&(header.len() as u64).to_le_bytes())?;
    write(&header)?;
    for (_, tensor) in tensors {
        write(bytemuck::cast_slice(&tensor.to_vec::<f32>()?))?;
    }
    file.commit()
}

/// An open safetensors file.
pub struct TensorFile {
    path: PathBuf,
    bytes: Vec<u8>,
    data_start: usize,
    header: Metadata,
}

impl TensorFile {
    /// Reads the file, and checks that its header describes it.
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(|cause| Error::file(path, cause))?;
        let (header_size, header) = safetensors::SafeTensors::read_metadata(&bytes)
            .map_err(|cause| Error::file(path, format!("this is not a whole safetensors file ({cause})")))?;
        Ok(Self { path: path.into(), bytes, data_start: size_of::<u64>() + header_size, header })
    }

    /// The text that was written with the tensors.
    pub fn note(&self) -> Option<&str> {
        self.header.metadata().as_ref()?.get(NOTE).map(String::as_str)
    }

    /// How many numbers the tensors hold whose names do not start with `prefix`.
    pub fn count_outside(&self, prefix: &str) -> usize {
        let kept = self.header.tensors().into_iter().filter(|(name, _)| !name.starts_with(prefix));
        kept.map(|(_, info)| info.shape.iter().product::<usize>()).sum()
    }

    /// Copies a tensor of the file into `out`, whose shape it must have.
    pub fn read_into(&self, name: &str, out: &Tensor) -> Result<()> {
        let fault = |cause: &str| Err(Error::file(&self.path, format!("the tensor {name} {cause}")));
        let Some(TensorInfo { dtype, shape, data_offsets: (start, end) }) = self.header.info(name) else {
            return fault("is missing");
        };
        if *dtype != Dtype::F32 || shape != out.shape() {
            return fault(&format!("is {dtype} {shape:?}, but the model needs F32 {:?}", out.shape()));
        }
        let bytes = &self.bytes[self.data_start..][*start..*end];
        if !bytes.as_chunks().0.iter().fold(true, |all, &number| all & f32::from_le_bytes(number).is_finite())
        {
            return fault("holds a value that is not finite");
        }
        out.assign(&Tensor::from_bytes(bytes, shape, DType::F32, out.device()));
        Ok(())
    }
}
