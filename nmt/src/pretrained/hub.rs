//! Models from the Hugging Face Hub, kept in the cache that its Python library uses too.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use ureq::config::RedirectAuthHeaders;
use ureq::http::{Request, Response};
use ureq::{Body, RequestExt};

use crate::files::replace;
use crate::{Error, Result, download};

/// The owners of models that are often named without one.
const OWNERS: [(&str, &str); 3] = [("t5-", "google-t5"), ("flan-t5-", "google"), ("bert-", "google-bert")];

/// One model's repository.
pub struct Repository {
    name: String,
    cache: PathBuf,
}

impl Repository {
    /// `None` unless this is a name such as `google-t5/t5-small`, and does not start with a folder that exists.
    /// So a mistyped path is not sent to the hub.
    pub fn named(name: &Path) -> Option<Self> {
        let name = name.to_str()?;
        let (owner, model) = match name.split_once('/') {
            Some((owner, _)) if Path::new(owner).exists() => return None,
            Some(both) => both,
            None => (OWNERS.iter().find(|(start, _)| name.starts_with(start))?.1, name),
        };
        let is_plain = |part: &str| {
            let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
            part.starts_with(|c: char| c.is_ascii_alphanumeric()) && part.chars().all(is_allowed)
        };
        let cache = variable("HF_HUB_CACHE").map_or_else(|| home().join("hub"), PathBuf::from);
        (is_plain(owner) && is_plain(model)).then(|| Self {
            name: format!("{owner}/{model}"),
            cache: cache.join(format!("models--{owner}--{model}")),
        })
    }

    /// A file, from the cache if it is there, or `None` if the model has no such file.
    /// All of a model's files come from the commit that the first one did.
    pub fn file(&self, name: &str) -> Result<Option<PathBuf>> {
        if let Some(cached) = self.cached(name) {
            return Ok(Some(cached));
        }
        let is_on = |value: String| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase());
        if variable("HF_HUB_OFFLINE").is_some_and(is_on) {
            return Err(self.fault(format!("its {name} is not in the cache, and HF_HUB_OFFLINE is set")));
        }
        let Some(Listing { commit, sha256 }) = self.listing(name)? else { return Ok(None) };
        let path = self.snapshot(&commit).join(name);
        let _lock = self.prepare(&commit).map_err(|cause| Error::file(&self.cache, cause))?;
        // Another program may have fetched it while this one waited for the lock.
        if !path.exists() {
            let url = self.url(name);
            let response = self.request("GET", &url, 10)?;
            if !response.status().is_success() {
                return Err(self.fault(format!("the hub answered {} for its {name}", response.status())));
            }
            download::save(response, &url, &path, sha256.as_deref())?;
        }
        replace(&self.cache.join("refs/main"), commit.as_bytes())?;
        Ok(Some(path))
    }

    /// Whether the model has a file. Nothing is downloaded.
    pub fn has(&self, name: &str) -> Result<bool> {
        Ok(self.cached(name).is_some() || self.listing(name)?.is_some())
    }

    fn commit(&self) -> Option<String> {
        let commit = fs::read_to_string(self.cache.join("refs/main")).ok()?;
        is_hash(commit.trim(), 40).then(|| commit.trim().into())
    }

    fn snapshot(&self, commit: &str) -> PathBuf {
        self.cache.join("snapshots").join(commit)
    }

    fn cached(&self, name: &str) -> Option<PathBuf> {
        Some(self.snapshot(&self.commit()?).join(name)).filter(|path| path.exists())
    }

    /// Makes the folders for a download, and waits until no other is going on there.
    fn prepare(&self, commit: &str) -> std::io::Result<File> {
        [self.snapshot(commit), self.cache.join("refs")].iter().try_for_each(fs::create_dir_all)?;
        let lock = File::create(self.cache.join(".lock"))?;
        // Some network file systems have no locks.
        let _ = lock.lock();
        Ok(lock)
    }

    fn url(&self, name: &str) -> String {
        format!("{}/{}/resolve/{}/{name}", endpoint(), self.name, self.commit().unwrap_or("main".into()))
    }

    /// The hub describes a file in its first answer, before it redirects to where the file is stored.
    fn listing(&self, name: &str) -> Result<Option<Listing>> {
        let header = |response: &Response<Body>, name: &str| {
            Some(response.headers().get(name)?.to_str().ok()?.trim_matches('"').to_string())
        };
        let mut response = self.request("HEAD", &self.url(name), 0)?;
        if let Some(renamed) = header(&response, "location").filter(|place| place.starts_with('/'))
            && header(&response, "x-repo-commit").is_none()
        {
            response = self.request("HEAD", &(endpoint() + &renamed), 0)?;
        }
        let commit = header(&response, "x-repo-commit").filter(|commit| is_hash(commit, 40));
        let sha256 = header(&response, "x-linked-etag").filter(|tag| is_hash(tag, 64));
        match (response.status().as_u16(), commit) {
            (200..=399, Some(commit)) => Ok(Some(Listing { commit, sha256 })),
            (404, _) => Ok(None),
            (401 | 403, _) => Err(self.fault(
                "there is no such folder, and the hub has no such model, or none that HF_TOKEN may read",
            )),
            _ => Err(self.fault(format!(
                "the hub answered {} for its {name}, and named no commit",
                response.status()
            ))),
        }
    }

    fn request(&self, method: &str, url: &str, redirects: u32) -> Result<Response<Body>> {
        let mut request = Request::builder().method(method).uri(url);
        if let Some(token) = token() {
            request = request.header("authorization", format!("Bearer {}", token.trim()));
        }
        let unreachable = |cause: ureq::Error| {
            self.fault(format!(
                "it is no folder, is not whole in the cache, and the hub cannot be reached ({cause})"
            ))
        };
        let (request, client) =
            (request.body(()).map_err(|cause| unreachable(cause.into()))?, download::client());
        let request =
            request.with_agent(&client).configure().http_status_as_error(false).max_redirects(redirects);
        request.redirect_auth_headers(RedirectAuthHeaders::SameHost).run().map_err(unreachable)
    }

    fn fault(&self, cause: impl std::fmt::Display) -> Error {
        Error::file(&self.name, cause)
    }
}

struct Listing {
    commit: String,
    /// Given for large files.
    sha256: Option<String>,
}

fn is_hash(text: &str, digits: usize) -> bool {
    text.len() == digits && text.chars().all(|digit| digit.is_ascii_hexdigit())
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn endpoint() -> String {
    variable("HF_ENDPOINT").map_or("https://huggingface.co".into(), |url| url.trim_end_matches('/').into())
}

fn home() -> PathBuf {
    let caches = variable("XDG_CACHE_HOME").map(PathBuf::from);
    let caches = caches.unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".cache"));
    variable("HF_HOME").map_or(caches.join("huggingface"), PathBuf::from)
}

fn token() -> Option<String> {
    let file = variable("HF_TOKEN_PATH").map_or_else(|| home().join("token"), PathBuf::from);
    variable("HF_TOKEN").or_else(|| fs::read_to_string(file).ok())
}
