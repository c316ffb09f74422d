//! `nmt serve` and `nmt inspect`, as users run them.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use approx::assert_abs_diff_eq;
use atumpan_nmt::folder::Weights;
use atumpan_nmt::text::Pair;
use atumpan_nmt::train::Example;
use atumpan_nmt::{Translator, demo};
use atumpan_tensor::Device;
use serde_json::{Value, json};

use crate::fixtures::{TRAINED, Workplace, tsv};
use crate::outside::python;
use crate::pretrained::checkpoints::Checkpoint;

const SENTENCE: &str = "The king saw two children.";
/// It would break out of an element, an attribute and a script, and it has marks that stack.
const MARKUP: &str = "</svg></script><img src=x onerror=\"alert(1)\"> & ẹ́ ɔ";

/// `nmt serve` on a free port, until this is dropped.
struct Server {
    child: Child,
    url: String,
}

impl Server {
    fn start(place: &Workplace, model: &str) -> Self {
        let mut command =
            place.command(&format!("serve --port 0 --device cpu --precision f32 --model {model}"));
        let (mut child, mut url) =
            (command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap(), String::new());
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut url).unwrap();
        Self { child, url: url.trim().into() }
    }

    fn host(&self) -> &str {
        self.url.strip_prefix("http://").unwrap().trim_end_matches('/')
    }

    /// The whole response to a request with these first lines. An HTTP client would not send all of them.
    fn exchange(&self, head: &str, body: &str) -> String {
        let (mut stream, mut response) = (TcpStream::connect(self.host()).unwrap(), String::new());
        write!(stream, "{head}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len())
            .unwrap();
        stream.read_to_string(&mut response).unwrap();
        response
    }

    fn ask(&self, name: &str, question: Value) -> Value {
        let response = self
            .exchange(&format!("POST /api/{name} HTTP/1.1\r\nHost: {}", self.host()), &question.to_string());
        serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap()
    }

    #[track_caller]
    fn refuses(&self, name: &str, question: Value, cause: &str) {
        let answer = self.ask(name, question);
        assert!(
            answer["error"].as_str().is_some_and(|error| error.contains(cause)),
            "{cause}: {}",
            answer["error"]
        );
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value}"))
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn every_view_agrees_with_nmt_translate_and_with_the_others() {
    let place = Workplace::new();
    let server = Server::start(&place, "TRAINED");
    let answer = server.ask("translate", json!({ "text": SENTENCE, "beam": 3 }));
    place.write("text", SENTENCE);
    let command = "translate --model TRAINED --input text --beam 3 --n-best 3 --device cpu --precision f32";
    let texts =
        Vec::from_iter(list(&answer["translations"]).iter().map(|found| found["text"].as_str().unwrap()));
    assert_eq!(texts.join("\t") + "\n", place.succeeds(command).0);

    // The best translation is a path through the tree, and its tokens' probabilities add up to its first term.
    let (best, mut place_in_step) = (&answer["translations"][0], 0);
    for (step, id) in list(&answer["steps"]).iter().zip(list(&best["ids"])) {
        place_in_step =
            list(step).iter().position(|next| next["parent"] == place_in_step && next["id"] == *id).unwrap();
        assert_ne!(step[place_in_step]["fate"], "pruned");
    }
    assert_eq!(list(&answer["steps"][1]).iter().filter(|next| next["fate"] == "pruned").count(), 6);
    let log_p = |off: &[&str]| {
        let layers = &server
            .ask("predictions", json!({ "text": SENTENCE, "target": best["ids"], "off": off }))["layers"];
        list(&layers[2]).iter().map(|position| number(&position["log_of_written"])).sum::<f64>()
    };
    assert_abs_diff_eq!(log_p(&[]), number(&best["terms"][0]["value"]), epsilon = 1e-3);

    // A token that is not among the likeliest has its probability too.
    let unlikely = server.ask("predictions", json!({ "text": SENTENCE, "target": [7] }));
    let translator = Translator::load_on(&*TRAINED, Weights::Best, &Device::cpu()).unwrap();
    let pair =
        Example { number: 0, source: translator.vocabularies().encode_source(SENTENCE), target: vec![7] };
    let expected = translator.network().unwrap().log_probabilities(&[&pair]).unwrap()[0][0];
    assert_abs_diff_eq!(
        number(&unlikely["layers"][2][0]["log_of_written"]),
        f64::from(expected),
        epsilon = 1e-3
    );

    let falls =
        server.ask("heads", json!({ "text": SENTENCE, "target": best["ids"], "kind": "cross", "layer": 1 }));
    assert_abs_diff_eq!(number(&falls["falls"][1]), log_p(&[]) - log_p(&["cross.1.1"]), epsilon = 1e-3);
    // With no cross-attention, the source makes no difference.
    let off = ["cross.0.0", "cross.0.1", "cross.1.0", "cross.1.1"];
    let blind = |text| server.ask("translate", json!({ "text": text, "off": off }))["steps"][0].clone();
    assert!(blind(SENTENCE) == blind("A dog.") && blind(SENTENCE)[0] != answer["steps"][0][0]);
}

#[test]
fn t5_shows_its_distance_bias_and_no_scaling() {
    let place = Workplace::new();
    Checkpoint::t5(false).save(&place.path("t5"));
    let server = Server::start(&place, "t5");
    let row = |head| {
        server.ask("row", json!({ "text": "the child", "translation": "the na", "head": head, "query": 1 }))
    };
    let (decoder, cross) = (row("decoder.1.2"), row("cross.1.2"));
    assert!(
        decoder["scale"] == 1.0 && decoder["keys"][0]["bias"] != 0.0 && decoder["keys"][2]["bias"].is_null()
    );
    assert!(list(&cross["keys"]).iter().all(|key| key["score"] == key["product"]));
    // Random weights never end, and the search stops long before `nmt translate` would.
    assert!(
        list(&server.ask("translate", json!({ "text": "a".repeat(100), "beam": 1 }))["steps"]).len() <= 128
    );
}

#[test]
fn only_its_own_host_is_answered_and_no_request_can_ask_for_much() {
    let place = Workplace::new();
    let server = Server::start(&place, "TRAINED");
    // One client stops in the middle of its headers, and one in its body.
    let stalled = [
        "GET / HT".into(),
        format!("POST /api/map HTTP/1.1\r\nHost: {}\r\nContent-Length: 9\r\n\r\n{{", server.host()),
    ];
    let _stalled = stalled.map(|start: String| {
        let mut stream = TcpStream::connect(server.host()).unwrap();
        stream.write_all(start.as_bytes()).map(|()| stream).unwrap()
    });
    let (own, question) = (format!("Host: {}", server.host()), json!({ "text": "A dog." }).to_string());
    for (line, headers, body, status) in [
        ("GET /", &*own, "", "200"),
        ("GET /api/model", "Host: localhost:9", "", "200"),
        ("POST /api/translate", &format!("{own}\r\nOrigin: http://{}", server.host()), &question, "200"),
        ("GET /", "Host: example.test", "", "403"),
        ("GET /", "Host: localhost.example.test:80", "", "403"),
        ("POST /api/translate", &format!("{own}\r\nOrigin: http://example.test"), &question, "403"),
        ("POST /api/translate", &format!("{own}\r\nOrigin: null"), &question, "403"),
        ("GET /../config.json", &own, "", "404"),
        ("GET /api/translate", &own, "", "405"),
        ("POST /api/translate", &own, "{", "400"),
        ("POST /api/translate", &own, &" ".repeat(70_000), "413"),
    ] {
        let response = server.exchange(&format!("{line} HTTP/1.1\r\n{headers}"), body);
        assert!(
            response[9..].starts_with(status) && response.contains("default-src 'none'"),
            "{headers}: {response}"
        );
    }
    server.refuses("translate", json!({ "text": " " }), "needs a text");
    server.refuses("translate", json!({ "text": "dog ".repeat(500) }), "from 1 to 128");
    server.refuses("translate", json!({ "text": "dog", "beam": 13 }), "from 1 to 12");
    server.refuses("translate", json!({ "text": "dog", "baem": 2 }), "unknown field");
    server.refuses("translate", json!({ "text": "dog", "off": ["cross.9.0"] }), "the layer of cross.9.0");
    server.refuses("predictions", json!({ "text": "dog", "target": vec![5; 129] }), "from 1 to 128");
    server.refuses("predictions", json!({ "text": "dog", "target": [99_999] }), "a token's id");
    server.refuses(
        "row",
        json!({ "text": "dog", "target": [1], "head": "cross.0.0", "query": 1 }),
        "position",
    );
    let port = server.host().split_once(':').unwrap().1;
    place.fails(&format!("serve --model TRAINED --port {port}"), "cannot listen on port");
}

#[test]
fn other_kinds_of_system_show_what_they_have() {
    let place = Workplace::new();
    let (question, head) = (json!({ "text": SENTENCE, "translation": "Ɔhene no." }), "only a Transformer");
    for (arch, has_tokens) in [("lookup", false), ("rnn --max-steps 1 --config small.toml", true)] {
        place.succeeds(&format!("train --train pairs.tsv --out model --overwrite --arch {arch}"));
        let server = Server::start(&place, "model");
        assert!(server.ask("translate", json!({ "text": SENTENCE }))["translations"][0]["text"].is_string());
        assert_eq!(server.ask("predictions", question.clone())["layers"].is_array(), has_tokens);
        server.refuses("attention", json!({ "text": SENTENCE, "target": [1], "kind": "cross" }), head);
        assert_eq!(place.succeeds("inspect --model model").0.contains("parameters in all"), has_tokens);
        place.fails("inspect --model model --text dog", head);
    }
}

#[test]
fn inspect_prints_shapes_and_maps_and_draws_them() {
    let place = Workplace::new();
    let shapes = place.succeeds("inspect --model TRAINED").0;
    assert!(shapes.contains("2 heads of width 16") && shapes.contains("48 × 32"), "{shapes}");
    assert!(
        place.succeeds("inspect --model TRAINED --text dog --heads cross.1.0").0.contains("layer 1, head 0")
    );
    place.succeeds("inspect --model TRAINED --text <b>&dog --svg maps");
    assert_eq!(std::fs::read_dir(place.path("maps")).unwrap().count(), 3 + 3 * 2 * 2);
    let picture = String::from_utf8(place.read("maps/encoder.1.1.svg")).unwrap();
    assert!(picture.contains("&#60;") && picture.contains("&#38;") && !picture.contains("<b>"));
    place.fails("inspect --model TRAINED --text dog --heads cross.1", "KIND.LAYER.HEAD");
}

#[test]
#[ignore = "needs Chromium, and Python with playwright"]
fn both_pages_work_in_a_browser() {
    let place = Workplace::new();
    let marked = |pair: Pair| Pair { source: format!("{MARKUP} {}", pair.source), target: MARKUP.into() };
    place.write("markup.tsv", tsv(&Vec::from_iter(demo::corpus(2, 1).into_iter().map(marked))));
    place.succeeds(
        "train --train markup.tsv --valid markup.tsv --config small.toml --max-steps 20 --out markup",
    );
    place.succeeds("train --train pairs.tsv --arch lookup --out lookup");
    Checkpoint::t5(false).save(&place.path("t5"));
    // A model of its own, since tuning writes to the folder.
    place.write("valid.tsv", tsv(&demo::corpus(4, 4)));
    place.succeeds("train --train pairs.tsv --config small.toml --max-steps 60 --out tuned");
    place.succeeds("tune --model tuned --valid valid.tsv --train pairs.tsv --reverse-model TRAINED");

    let servers = ["TRAINED", "t5", "tuned", "lookup"].map(|model| Server::start(&place, model));
    let [own, t5, tuned, lookup] = servers.each_ref().map(|server| &server.url);
    let passed = python("browser.py", &[&MARKUP, &place.path("markup/report.html"), own, t5, tuned, lookup]);
    assert_eq!(passed, json!(["report", "playground", "keyboard", "markup", "t5", "posterior", "lookup"]));
}
