//! Fetching by name, from a mock of the hub.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use super::checkpoints::Checkpoint;
use crate::fixtures::Workplace;

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

/// Serves `google-t5/t5-toy`; `someone/pickled`, with no safetensors; and `someone/damaged`, with a wrong hash.
/// As on the hub, a file's address redirects to where it is stored.
struct Hub {
    address: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Hub {
    fn start() -> Self {
        let (listener, files) = (TcpListener::bind("127.0.0.1:0").unwrap(), Checkpoint::t5(false).files());
        let hub =
            Self { address: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let requests = hub.requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines =
                    BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
                let request = Vec::from_iter(lines).join("\n");
                let path = request.split(' ').nth(1).unwrap();
                let name = path.rsplit('/').next().unwrap();
                let hidden = if path.contains("pickled") { "model.safetensors" } else { "pytorch_model.bin" };
                let file = files.iter().find(|file| {
                    file.0 == name || (name, file.0) == ("pytorch_model.bin", "model.safetensors")
                });
                let tag = if path.contains("damaged") { "0".repeat(64) } else { String::new() };
                let (head, body) = match file.filter(|_| name != hidden) {
                    _ if path.contains("private") => ("401 Unauthorized".into(), &[][..]),
                    None => ("404 Not Found".into(), &[][..]),
                    Some((_, bytes)) if path.starts_with("/store") => ("200 OK".into(), &bytes[..]),
                    Some(_) => (
                        format!(
                            "302 Found\r\nlocation: /store/{name}\r\nx-repo-commit: {COMMIT}\r\nx-linked-etag: \"{tag}\""
                        ),
                        &[][..],
                    ),
                };
                requests.lock().unwrap().push(request.clone());
                let head =
                    format!("HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len());
                let _ = stream.write_all(&[head.as_bytes(), body].concat());
            }
        });
        hub
    }

    /// What `nmt translate` prints, or else what it logs.
    fn translate(
        &self,
        place: &Workplace,
        model: &str,
        variables: &[(&str, &str)],
    ) -> Result<String, String> {
        let mut command = place.command(&format!("translate --input lines.txt --model {model}"));
        let home = [("HF_HOME", "home"), ("HF_ENDPOINT", &self.address)];
        let inherited = std::env::vars().map(|(name, _)| name);
        for name in
            inherited.filter(|name| name.starts_with("HF_") || name.to_lowercase().ends_with("_proxy"))
        {
            command.env_remove(name);
        }
        let output = command.envs(home).envs(variables.iter().copied()).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

#[test]
fn a_model_is_fetched_once_into_the_standard_cache() {
    let (hub, place) = (Hub::start(), Workplace::new());
    place.write("lines.txt", "the child\n");
    Checkpoint::t5(false).save(&place.path("local"));
    let (expected, offline) = (hub.translate(&place, "local", &[]).unwrap(), [("HF_HUB_OFFLINE", "1")]);
    assert!(hub.translate(&place, "t5-toy", &offline).unwrap_err().contains("HF_HUB_OFFLINE is set"));
    for mistyped in ["loca", "local/best", "../t5-toy"] {
        assert!(hub.translate(&place, mistyped, &[]).unwrap_err().contains("not a model folder"));
    }
    assert!(hub.take_requests().is_empty());

    assert_eq!(hub.translate(&place, "google-t5/t5-toy", &[("HF_TOKEN", "secret")]).unwrap(), expected);
    assert!(hub.take_requests()[0].contains("Bearer secret"));
    assert_eq!(place.read("home/hub/models--google-t5--t5-toy/refs/main"), COMMIT.as_bytes());
    assert!(
        place
            .path(&format!("home/hub/models--google-t5--t5-toy/snapshots/{COMMIT}/model.safetensors"))
            .exists()
    );
    for variables in [&[][..], &offline, &[("HF_HOME", "elsewhere"), ("HF_HUB_CACHE", "home/hub")]] {
        assert_eq!(hub.translate(&place, "t5-toy", variables).unwrap(), expected);
    }
    assert!(hub.take_requests().is_empty());
}

#[test]
fn what_the_hub_cannot_give_is_named() {
    let (hub, place) = (Hub::start(), Workplace::new());
    for (model, cause) in [("pickled", "only a pickle"), ("private", "HF_TOKEN"), ("damaged", "SHA-256")] {
        let logged = hub.translate(&place, &format!("someone/{model}"), &[]).unwrap_err();
        assert!(logged.contains(cause), "{logged}");
    }
    assert!(
        !hub.take_requests().iter().any(|request| request.starts_with("GET") && request.contains(".bin"))
    );
    assert!(
        !place.path(&format!("home/hub/models--someone--damaged/snapshots/{COMMIT}/config.json")).exists()
    );
}
