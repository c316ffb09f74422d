//! `nmt data get`, against a server on this computer.

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use atumpan_nmt::data::CATALOG;
use atumpan_nmt::text::{Corpus, Pair};
use flate2::read::GzDecoder;

use crate::fixtures::Workplace;
use crate::outside::data;

/// The length that a server announces, and the bytes that it sends.
type Body = (usize, Vec<u8>);

fn whole(bytes: impl Into<Vec<u8>>) -> Option<Body> {
    let bytes = bytes.into();
    Some((bytes.len(), bytes))
}

/// Serves each file of a corpus at its pinned path, and returns the command that fetches from there.
fn serve(corpus: &str, body_of: impl Fn(&str) -> Option<Body>) -> String {
    let downloads = CATALOG.iter().find(|known| known.name == corpus).unwrap().downloads();
    let files: HashMap<_, _> =
        downloads.iter().flat_map(|file| Some((file.path, body_of(file.name())?))).collect();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let command = format!("data get {corpus} --mirror http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let (status, (length, bytes)) = match files.get(request[0].split(' ').nth(1).unwrap()) {
                Some(body) => ("200 OK", body.clone()),
                None => ("404 Not Found", Body::default()),
            };
            write!(stream, "HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n")
                .unwrap();
            stream.write_all(&bytes).unwrap();
        }
    });
    command
}

#[test]
fn a_bad_download_leaves_no_file() {
    let place = Workplace::new();
    for (body, cause) in
        [(None, "404"), (whole("other\ttext"), "SHA-256"), (Some((99, vec![0; 9])), "broke off")]
    {
        place.fails(&serve("menyo20k", |_| body.clone()), cause);
        assert_eq!(fs::read_dir(place.path("menyo20k")).unwrap().count(), 0);
    }
    place.write("menyo20k/test.tsv", "my own");
    place.fails(&serve("menyo20k", |_| None), "test.tsv: it is not the published file");
    assert_eq!(place.read("menyo20k/test.tsv"), b"my own");
    place.fails("data get menyo", "there are bible-en-twi, mafand-en-twi, menyo20k");
}

#[test]
fn the_bible_comes_aligned_and_split_by_verse() {
    let place = Workplace::new();
    let get = serve("bible-en-twi", |name| {
        whole(String::from_iter((0..100).map(|verse| format!("{name} {verse}\n"))))
    });
    let (printed, _) = place.succeeds(&get);
    assert!(printed.contains("Licence: CC BY-SA 4.0") && printed.contains("Cite: Biblica"), "{printed}");
    for (set, count) in [("train", 360), ("valid", 20), ("test", 20)] {
        let pairs = Corpus::read(&[place.path(&format!("bible-en-twi/{set}.tsv"))], None).unwrap().pairs;
        assert_eq!(pairs.len(), count);
        for versions in pairs.chunks(4) {
            let (name, verse) = versions[0].target.split_once(' ').unwrap();
            let is_of_verse = |pair: &Pair| pair.source.ends_with(&format!(" {verse}"));
            assert!(name.starts_with("twi-") && versions.iter().all(is_of_verse));
        }
    }
    place.fails(&get, "--overwrite");
}

#[test]
#[ignore = "needs ATUMPAN_DATA"]
fn the_published_files_pass_their_hashes_and_are_fetched_once() {
    let place = Workplace::new();
    for (corpus, folder) in [("menyo20k", "menyo20k"), ("multi30k", "multi30k"), ("multi30k-tok", "multi30k")]
    {
        let published = |name: &str| {
            fs::read(data(folder).join(name)).unwrap_or_else(|_| {
                let (packed, mut bytes) =
                    (fs::read(data(folder).join(format!("{name}.gz"))).unwrap(), Vec::new());
                GzDecoder::new(&packed[..]).read_to_end(&mut bytes).unwrap();
                bytes
            })
        };
        let (printed, _) = place.succeeds(&serve(corpus, |name| whole(published(name))));
        let files: Vec<_> = printed.lines().skip(3).collect();
        assert!(
            files.len() >= 3
                && files.iter().all(|file| place.read(file) == published(&file[corpus.len() + 1..]))
        );
        assert_eq!(place.succeeds(&serve(corpus, |_| None)).0, printed);
    }
}
