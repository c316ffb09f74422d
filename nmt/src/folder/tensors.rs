//! Named tensors in a safetensors file.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use atumpan_tensor::{DType, Device, Tensor};
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};
use serde::{Deserialize, Serialize};

use crate::files::Replacement;
use crate::{Error, Result};

const _: () = assert!(cfg!(target_endian = "little"), "safetensors files are little-endian");

/// The key of our [`Note`] in a file's metadata.
const NOTE: &str = "atumpan";
const MAX_HEADER_BYTES: u64 = 1 << 24;

/// What we write beside the tensors. Files from other programs have none.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Note {
    /// The CRC-32 of each tensor, and of the other things that these weights belong with.
    pub checksums: BTreeMap<String, u32>,
    /// A checkpoint's state, as JSON.
    pub training: Option<String>,
}

pub(super) fn checksum(bytes: &[u8]) -> u32 {
    let mut checksum = flate2::Crc::new();
    checksum.update(bytes);
    checksum.sum()
}

/// Replaces the file in one step. Tensors come from their device one at a time, so that this takes little memory.
pub(super) fn write_tensors(path: &Path, tensors: &[(String, Tensor)], mut note: Note) -> Result<()> {
    let (mut end, mut infos) = (0, Vec::new());
    for (name, tensor) in tensors {
        let data_offsets = (end, end + tensor.len() * size_of::<f32>());
        end = data_offsets.1;
        infos.push((
            name.clone(),
            TensorInfo { dtype: Dtype::F32, shape: tensor.shape().into(), data_offsets },
        ));
        note.checksums.insert(name.clone(), checksum(bytemuck::cast_slice(&tensor.to_vec::<f32>()?)));
    }
    let note = HashMap::from([(NOTE.into(), serde_json::to_string(&note).expect("a note is plain data"))]);
    let header = Metadata::new(Some(note), infos).expect("the tensors lie end to end");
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

/// An open safetensors file. A tensor is read only when it is asked for.
pub struct TensorFile {
    path: PathBuf,
    file: std::sync::Mutex<File>,
    data_start: u64,
    header: Metadata,
    note: Option<Note>,
    /// From our name for a tensor to the file's.
    rename: Box<dyn Fn(&str) -> String + Send + Sync>,
}

impl TensorFile {
    /// Reads the header, and checks that it describes the file.
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(|cause| Error::file(path, cause))?;
        Self::read_header(path, file)
            .map_err(|cause| Error::file(path, format!("this is not a whole safetensors file ({cause})")))
    }

    fn read_header(path: &Path, mut file: File) -> std::result::Result<Self, Box<dyn std::error::Error>> {
        let (mut size, mut header) = ([0; 8], Vec::new());
        file.read_exact(&mut size)?;
        (&file).take(u64::from_le_bytes(size).min(MAX_HEADER_BYTES)).read_to_end(&mut header)?;
        let (data_start, header) = (8 + header.len() as u64, serde_json::from_slice::<Metadata>(&header)?);
        let (found, expected) = (file.metadata()?.len(), data_start.saturating_add(header.data_len() as u64));
        if found != expected {
            return Err(format!("it has {found} bytes, and its header describes {expected}").into());
        }
        let note = header.metadata().as_ref().and_then(|entries| entries.get(NOTE));
        let note = note.map(|note| serde_json::from_str(note)).transpose()?;
        Ok(Self {
            path: path.into(),
            file: file.into(),
            data_start,
            header,
            note,
            rename: Box::new(str::to_string),
        })
    }

    /// Has every later call find a tensor under the name that `rename` gives for ours.
    pub fn renamed(self, rename: impl Fn(&str) -> String + Send + Sync + 'static) -> Self {
        Self { rename: Box::new(rename), ..self }
    }

    /// The file's own names for its tensors.
    pub fn names(&self) -> Vec<String> {
        self.header.offset_keys()
    }

    /// The state of a checkpoint.
    pub fn training_state(&self) -> Option<&str> {
        self.note.as_ref()?.training.as_deref()
    }

    /// Whether `bytes` are not what had this name when the file was written. Other programs' files cannot tell.
    pub(super) fn is_altered(&self, name: &str, bytes: &[u8]) -> bool {
        self.note.as_ref().is_some_and(|note| note.checksums.get(name) != Some(&checksum(bytes)))
    }

    /// Checks that a tensor is there, with this shape.
    pub fn check(&self, name: &str, shape: &[usize]) -> Result<()> {
        self.find(name, shape).map(drop)
    }

    /// A tensor of this shape, as f32.
    pub fn read(&self, name: &str, shape: &[usize], device: &Device) -> Result<Tensor> {
        let ((start, end), dtype) = self.find(name, shape)?;
        let (mut bytes, mut file) = (vec![0; end - start], self.file.lock().expect("reading does not panic"));
        let read = file
            .seek(SeekFrom::Start(self.data_start + start as u64))
            .and_then(|_| file.read_exact(&mut bytes));
        read.map_err(|cause| Error::file(&self.path, cause))?;
        if self.is_altered(name, &bytes) {
            return Err(self.fault(name, "has been altered or damaged since it was saved"));
        }
        if !are_finite(&bytes, dtype) {
            return Err(self.fault(name, "holds a value that is not finite"));
        }
        Ok(Tensor::from_bytes(&bytes, shape, dtype, device).cast(DType::F32))
    }

    /// Copies a tensor of the file into `out`, whose shape it must have.
    pub fn read_into(&self, name: &str, out: &Tensor) -> Result<()> {
        self.read(name, out.shape(), out.device()).map(|tensor| out.assign(&tensor))
    }

    fn find(&self, name: &str, shape: &[usize]) -> Result<((usize, usize), DType)> {
        let info = self.header.info(&(self.rename)(name)).ok_or_else(|| self.fault(name, "is missing"))?;
        if info.shape != shape {
            return Err(self.fault(name, &format!("is {:?}, but the config describes {shape:?}", info.shape)));
        }
        let dtype = match info.dtype {
            Dtype::F32 => DType::F32,
            Dtype::BF16 => DType::Bf16,
            Dtype::F16 => DType::F16,
            other => return Err(self.fault(name, &format!("is {other}, and not F32, BF16 or F16"))),
        };
        Ok((info.data_offsets, dtype))
    }

    fn fault(&self, name: &str, cause: &str) -> Error {
        Error::file(&self.path, format!("the tensor {} {cause}", (self.rename)(name)))
    }
}

fn are_finite(bytes: &[u8], dtype: DType) -> bool {
    // With no early exit, these loops are vectorised.
    fn all<const N: usize>(bytes: &[u8], is_finite: impl Fn([u8; N]) -> bool) -> bool {
        bytes.as_chunks().0.iter().fold(true, |all, &number| all & is_finite(number))
    }
    match dtype {
        DType::Bf16 => all(bytes, |number| atumpan_tensor::bf16::from_le_bytes(number).is_finite()),
        DType::F16 => all(bytes, |number| atumpan_tensor::f16::from_le_bytes(number).is_finite()),
        _ => all(bytes, |number| f32::from_le_bytes(number).is_finite()),
    }
}
