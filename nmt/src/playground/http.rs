//! Who may ask, how much, and for what.

use std::io::Read;
use std::sync::{Mutex, PoisonError};

use oxhttp::model::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, HOST, ORIGIN, X_CONTENT_TYPE_OPTIONS,
};
use oxhttp::model::{Body, Method, Request, Response, StatusCode};
use serde_json::json;

use super::answers::Answers;
use crate::Error;

const MOST_BODY_BYTES: usize = 64 << 10;
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
                      connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
const JSON: &str = "application/json";

macro_rules! page_files {
    ($($name:literal),*) => {
        [("style.css", crate::report::STYLE), $(($name, include_str!(concat!("page/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = &page_files![
    "index.html",
    "icon.svg",
    "playground.css",
    "main.js",
    "api.js",
    "dom.js",
    "translation.js",
    "predictions.js",
    "search.js",
    "attention.js",
    "cell.js",
    "heads.js"
];

type Refusal = (StatusCode, String);

pub fn respond(request: &mut Request<Body>, answers: &Mutex<Answers>) -> Response<Body> {
    let (status, (kind, body)) = match contents(request, answers) {
        Ok(contents) => (StatusCode::OK, contents),
        Err((status, cause)) => (status, (JSON, json!({ "error": cause }).to_string())),
    };
    let response = Response::builder()
        .status(status)
        .header(CONTENT_TYPE, format!("{kind}; charset=utf-8"))
        .header(CONTENT_SECURITY_POLICY, POLICY)
        .header(X_CONTENT_TYPE_OPTIONS, "nosniff")
        .header(CACHE_CONTROL, "no-store")
        .header("Cross-Origin-Resource-Policy", "same-origin");
    response.body(body.into()).expect("the headers are valid")
}

/// The media type and the body.
fn contents(
    request: &mut Request<Body>,
    answers: &Mutex<Answers>,
) -> Result<(&'static str, String), Refusal> {
    check_sender(request)?;
    let path = request.uri().path().to_owned();
    let not_found = || (StatusCode::NOT_FOUND, format!("there is no {path}"));
    let Some(name) = path.strip_prefix("/api/") else {
        require_method(request, Method::GET)?;
        return file(path.trim_start_matches('/')).ok_or_else(not_found);
    };
    let answer = Answers::named(name).ok_or_else(not_found)?;
    let question = if name == "model" {
        require_method(request, Method::GET).map(|()| b"{}".into())?
    } else {
        require_method(request, Method::POST).and_then(|()| body(request))?
    };
    let question =
        serde_json::from_slice(&question).map_err(|cause| (StatusCode::BAD_REQUEST, cause.to_string()))?;

    // One question at a time bounds the memory. It has been read whole, so no client can keep the lock.
    let answers = &mut *answers.lock().unwrap_or_else(PoisonError::into_inner);
    match rayon::scope(|_| answer(answers, &question)) {
        Ok(answer) => Ok((JSON, answer)),
        Err(Error::Invalid(cause)) => Err((StatusCode::BAD_REQUEST, cause)),
        Err(fault) => Err((StatusCode::INTERNAL_SERVER_ERROR, fault.to_string())),
    }
}

/// Any site can point a name of its own at 127.0.0.1, or post to it from a page. Neither gets an answer.
/// The port may be any, so that a tunnel from another port works.
fn check_sender(request: &Request<Body>) -> Result<(), Refusal> {
    let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    let host = header(HOST).unwrap_or_default();
    let name =
        host.split_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    if name != "127.0.0.1" && !name.eq_ignore_ascii_case("localhost") {
        return Err((StatusCode::FORBIDDEN, "this server answers only to 127.0.0.1 and localhost".into()));
    }
    if header(ORIGIN).is_some_and(|origin| origin.strip_prefix("http://") != Some(host)) {
        return Err((StatusCode::FORBIDDEN, "this server answers no other site's page".into()));
    }
    Ok(())
}

fn require_method(request: &Request<Body>, method: Method) -> Result<(), Refusal> {
    let refusal = || (StatusCode::METHOD_NOT_ALLOWED, format!("this address takes {method}"));
    (request.method() == method).then_some(()).ok_or_else(refusal)
}

fn body(request: &mut Request<Body>) -> Result<Vec<u8>, Refusal> {
    let mut bytes = Vec::new();
    let read = request.body_mut().take(MOST_BODY_BYTES as u64 + 1).read_to_end(&mut bytes);
    match read.map_err(|cause| (StatusCode::BAD_REQUEST, cause.to_string()))? {
        ..=MOST_BODY_BYTES => Ok(bytes),
        _ => Err((StatusCode::PAYLOAD_TOO_LARGE, "a request may have up to 64 KiB".into())),
    }
}

fn file(name: &str) -> Option<(&'static str, String)> {
    let (name, text) =
        FILES.iter().find(|file| file.0 == if name.is_empty() { "index.html" } else { name })?;
    let kinds =
        [(".html", "text/html"), (".css", "text/css"), (".js", "text/javascript"), (".svg", "image/svg+xml")];
    kinds.into_iter().find(|(ending, _)| name.ends_with(ending)).map(|(_, kind)| (kind, text.to_string()))
}
