//! Fetching a file whole or not at all.

use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use ring::digest::{Context, Digest, SHA256, digest};
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use crate::files::Replacement;
use crate::{Error, Result};

/// A client that trusts the platform's certificates and follows its proxy variables.
pub fn client() -> Agent {
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
    Agent::config_builder().tls_config(tls).timeout_connect(Some(Duration::from_secs(20))).build().into()
}

/// Writes the body of a response to `path`, with a progress bar if standard error is a terminal.
/// A body that breaks off, or whose SHA-256 is not the hexadecimal `sha256`, leaves no file.
pub fn save(response: Response<Body>, url: &str, path: &Path, sha256: Option<&str>) -> Result<()> {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} {eta}");
    let bar = response.body().content_length().map_or_else(ProgressBar::no_length, ProgressBar::new);
    let name = url.rsplit('/').next().unwrap_or(url).to_string();
    let bar = bar.with_style(style.expect("the template is valid")).with_message(name);

    let (mut body, mut file) = (bar.wrap_read(response.into_body().into_reader()), Replacement::of(path)?);
    let (mut hash, mut block) = (Context::new(&SHA256), vec![0; 1 << 16]);
    let broke_off = |cause| Error::file(url, format!("the download broke off: {cause}"));
    while let count @ 1.. = body.read(&mut block).map_err(broke_off)? {
        hash.update(&block[..count]);
        file.write_all(&block[..count]).map_err(|cause| Error::file(path, cause))?;
    }
    bar.finish_and_clear();
    let found = hexadecimal(hash.finish());
    match sha256 {
        Some(expected) if expected != found => {
            Err(Error::file(url, format!("the download's SHA-256 is {found}, but should be {expected}")))
        }
        _ => file.commit(),
    }
}

/// The SHA-256 of some bytes, in hexadecimal.
pub fn sha256_of(bytes: &[u8]) -> String {
    hexadecimal(digest(&SHA256, bytes))
}

fn hexadecimal(hash: Digest) -> String {
    hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}
