//! Seeded properties. `PROPTEST_CASES` makes a longer search of them.

use atumpan_tensor::testing::seeded;
use proptest::prelude::*;
use proptest::sample::select;

use super::*;

const FORMATS: [Format; 4] = [Format::Tsv, Format::Csv, Format::Semicolons, Format::Jsonl];

fn cases() -> u32 {
    std::env::var("PROPTEST_CASES").map_or(256, |cases| cases.parse().unwrap())
}

/// Bytes made of what the readers look for.
fn jumble() -> impl Strategy<Value = Vec<u8>> {
    let pieces = "\t|\t|,|;|\n|\n|\n|\r|\"|\"|\"\"| |a|ɛ|\u{301}|7|English|twi|source|target|\u{feff}|[|{|}|:|null|\\|\
        {\"en\":\"a\",\"yo\":\"b\"}\n|{\"translation\":|\"en\"|a\tb\n|a,b\n";
    let text = prop::collection::vec(select(Vec::from_iter(pieces.split('|'))), 0..30);
    (text, prop::option::weighted(0.05, any::<(u8, prop::sample::Index)>())).prop_map(|(text, noise)| {
        let mut bytes = text.concat().into_bytes();
        if let Some((byte, at)) = noise {
            bytes.insert(at.index(bytes.len() + 1), byte);
        }
        bytes
    })
}

fn layout() -> impl Strategy<Value = Layout> {
    use prop::option::weighted;
    let column = || select(&["0", "1", "2", "3", "en", "English", "twi", ""][..]).prop_map(String::from);
    let quotes = select(&[Quotes::Csv, Quotes::Text][..]);
    let choices = (weighted(0.3, select(&FORMATS[..])), weighted(0.2, any::<bool>()), weighted(0.2, quotes));
    (weighted(0.3, [column(), column()]), choices, 0..2usize).prop_map(
        |(columns, (format, header, quotes), skip_lines)| Layout {
            columns,
            format,
            header,
            quotes,
            skip_lines,
        },
    )
}

proptest! {
    #![proptest_config(seeded(cases()))]

    #[test]
    fn what_a_csv_writer_wrote_is_read_back(
        rows in prop::collection::vec(["[aɛ\"][aɛ\", \t]{0,5}[b\"]"; 2], 1..6),
    ) {
        let quote = |field: &String| match field.contains(['"', '\t']) {
            true => format!("\"{}\"", field.replace('"', "\"\"")),
            false => field.clone(),
        };
        let text: String = rows.iter().map(|row| row.each_ref().map(quote).join("\t") + "\n").collect();
        prop_assert_eq!(pairs(&[&text], ""), rows.iter().map(|row| row.join("|")).collect::<Vec<_>>());
    }

    #[test]
    fn no_row_is_swallowed(rows in prop::collection::vec("[a\" ]{0,3}b[a\"]{0,3}\t[a\"]{0,3}b\"?", 1..6)) {
        match read(&[&rows.join("\n")], "") {
            Ok(corpus) => prop_assert_eq!(corpus.pairs.len(), rows.len()),
            Err(error) => prop_assert!(matches!(error, Error::Line { .. }), "{error}"),
        }
    }

    #[test]
    fn cells_with_line_breaks_are_read_back(
        rows in prop::collection::vec(["a[aɛ\",; \t\n]{0,5}b"; 2], 1..6),
        format in select(&FORMATS[..3]),
    ) {
        let separator = format.separator().unwrap() as u8;
        let mut table = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
        rows.iter().for_each(|row| table.write_record(row).unwrap());
        let layout = Layout { format: Some(format), quotes: Some(Quotes::Csv), ..Layout::default() };
        let expected: Vec<_> = rows.iter().map(|row| row.join("|").replace('\n', " ")).collect();
        prop_assert_eq!(joined(read_as(&[table.into_inner().unwrap()], layout)), expected);
    }

    #[test]
    fn what_was_written_is_read_back(
        rows in prop::collection::vec(["English|twi|[aɛ\",;={\\[-]([aɛ\",;{ \t]{0,5}[b\"])?"; 2], 1..6),
        format in select(&FORMATS[..]),
    ) {
        let pairs: Vec<_> = rows.iter().map(|[source, target]| Pair::new(source, target)).collect();
        prop_assert_eq!(read_as(&[format.write(&pairs)], Layout::default()).unwrap().pairs, pairs);
    }

    #[test]
    fn any_bytes_give_whole_pairs_or_an_error(files in prop::collection::vec(jumble(), 1..3), layout in layout()) {
        match read_as(&files, layout) {
            Ok(corpus) => {
                prop_assert!(corpus.pairs.iter().all(Pair::is_complete));
                prop_assert!(corpus.lines.is_sorted() && corpus.lines.len() == corpus.pairs.len());
            }
            Err(error) => prop_assert!(["txt", "--columns"].iter().any(|name| error.to_string().contains(name))),
        }
    }
}
