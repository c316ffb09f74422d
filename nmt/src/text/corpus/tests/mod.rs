mod formats;
mod properties;

use super::*;

/// Reads the texts as the files `0.txt`, `1.txt` and so on. `columns` is empty or as on the command line.
fn read(texts: &[&str], columns: &str) -> Result<Corpus> {
    let columns = columns.split_once(',').map(|(source, target)| [source.into(), target.into()]);
    read_as(texts, Layout { columns, ..Layout::default() })
}

fn read_as(texts: &[impl AsRef<[u8]>], layout: Layout) -> Result<Corpus> {
    let folder = tempfile::tempdir().unwrap();
    let paths: Vec<_> = (0..texts.len()).map(|index| folder.path().join(format!("{index}.txt"))).collect();
    paths.iter().zip(texts).for_each(|(path, text)| std::fs::write(path, text).unwrap());
    Corpus::read(&paths, Some(&layout))
}

/// Each pair as `source|target`.
fn pairs(texts: &[&str], columns: &str) -> Vec<String> {
    joined(read(texts, columns))
}

fn joined(corpus: Result<Corpus>) -> Vec<String> {
    corpus.unwrap().pairs.iter().map(|pair| pair.sides().join("|")).collect()
}

#[track_caller]
fn assert_refused(texts: &[&str], columns: &str, parts: &[&str]) {
    let message = read(texts, columns).unwrap_err().to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

#[test]
fn pairs_are_trimmed_and_composed() {
    assert_eq!(pairs(&[" cafe\u{301} \tɛ\u{2028}ɔ\rb\n"], ""), ["caf\u{e9}|ɛ\u{2028}ɔ\rb"]);
}

#[test]
fn an_empty_side_is_dropped_and_counted_and_the_rest_stays_aligned() {
    for texts in [&["a\tA\n\tB\nc\t \nd\tD\n\n"][..], &["a\n\nc\nd\n", "A\nB\n \nD\n"]] {
        assert_eq!(pairs(texts, ""), ["a|A", "d|D"]);
        let notes = read(texts, "").unwrap().notes;
        assert!(notes[0].ends_with("dropped 2 pairs with an empty side, the first on line 2"), "{notes:?}");
    }
}

#[test]
fn aligned_files_keep_a_tab_but_must_match() {
    assert_eq!(pairs(&["a\nb\n", "A\tA\nB\n"], ""), ["a|A\tA", "b|B"]);
    assert_refused(&["a\nb\nc\n", "A\nB\n"], "", &["0.txt has 3 lines", "1.txt has 2"]);
    assert_refused(&["a\tA\nb\tB\n", "c\tC\nd\tD\n"], "", &["0.txt", "table"]);
    assert_eq!(pairs(&["a\rb\r", "A\nB\n\n \n"], ""), ["a|A", "b|B"]);
    assert_refused(&["a\nb\nc\n\n", "A\nC\n\n"], "", &["0.txt has 4 lines", "1.txt has 3"]);
    assert_refused(&["a\n", "A\n"], "1,2", &["--columns"]);
}

#[test]
fn an_empty_corpus_is_an_error() {
    for text in ["", "\n \n", "English\tTwi\n", "a\t\n"] {
        assert_refused(&[text], "", &["0.txt: no pair"]);
    }
}

#[test]
fn a_header_is_removed_and_reported() {
    for header in ["English\tYoruba", "source\ttarget", "en\tyo", "Kusaal\tENGLISH", "src_text\ttgt_text"] {
        let text = format!("{header}\na\tA\n{header}\nb\tB\n");
        assert_eq!(pairs(&[&text], ""), ["a|A", "b|B"]);
        assert!(read(&[&text], "").unwrap().notes[0].contains("line 1 is a header"));
    }
    assert_eq!(pairs(&["My corpus\t\nEnglish\tTwi\na\tA\n"], ""), ["a|A"]);
    assert_eq!(pairs(&["target\tsource\nA\ta\n"], ""), ["a|A"]);
}

#[test]
fn a_short_first_pair_is_not_a_header() {
    for pair in ["Go\tKɔ", "it\tes", "English?\tBorɔfo?", "I speak English\tMeka Borɔfo", "7\tnson"] {
        assert_eq!(pairs(&[pair], ""), [pair.replace('\t', "|")]);
    }
}

#[test]
fn csv_quoting_is_undone() {
    assert_eq!(pairs(&["\"say \"\"a\"\"\"\tA\n\"b\tb\"\tB\n"], ""), ["say \"a\"|A", "b\tb|B"]);
    assert_eq!(pairs(&["\"a\"\t\"A\"\n\"b\"\t\"B\"\n"], ""), ["a|A", "b|B"]);
    assert_eq!(pairs(&["\"a, a\"\tA\nb\tB\n"], ""), ["a, a|A", "b|B"]);
}

#[test]
fn a_plain_row_added_to_a_quoted_file_changes_no_other() {
    let text = "\"\"\"a\"\"\"\t\"\"\"A\"\"\"\n\"b\tB\n";
    assert_eq!(pairs(&[text], ""), ["\"a\"|\"A\"", "\"b|B"]);
}

#[test]
fn quotes_in_a_plain_file_are_text() {
    for rows in [
        ["\"a\tA", "b\tB", "c\"\tC"],
        ["\"Go.\"\t\"Kɔ.\"", "b\tB", "c\tC"],
        ["\"Go,\" he said.\t\"Kɔ, kɔ.\"", "b\tB", "c\tC"],
        ["\"a\tA\"", "b\tB", "c\tC"],
    ] {
        assert_eq!(pairs(&[&rows.join("\n")], ""), rows.map(|row| row.replace('\t', "|")));
    }
}

#[test]
fn other_columns_are_never_read_by_accident() {
    assert_refused(&["a\tA\tCC-BY\n"], "", &["0.txt, line 1", "3 `CC-BY`", "--columns"]);
    assert_refused(&["a\tA\t\nb\tB\tnote\n"], "", &["0.txt, line 2", "--columns"]);
    assert_refused(&["1\ta\n2\tb\n3\tc\n"], "", &["column 1", "--columns"]);
    assert_eq!(pairs(&["1\ta\n2\tb\n3\tc\n"], "1,2"), ["1|a", "2|b", "3|c"]);
    assert_eq!(pairs(&["\ta\tA\t\n\tb\tB\n"], ""), ["a|A", "b|B"]);
}

#[test]
fn columns_are_chosen_by_name_or_number() {
    let named = "id\tLeft\tRight\n1\ta\tA\n";
    assert_eq!(pairs(&[named], "right,Left"), ["A|a"]);
    assert_eq!(pairs(&[named], "2,Right"), ["a|A"]);
    assert_eq!(pairs(&["id\ten\ttw\n1\ta\tA\n"], "2,3"), ["a|A"]);
    assert_eq!(pairs(&["1\ta\tA\n"], "2,3"), ["a|A"]);
    for wrong in ["Left,Middle", "0,1", "2,4"] {
        assert_refused(&[named], wrong, &["line 1", "1 `id`, 2 `Left`, 3 `Right`"]);
    }
    assert_refused(&[named], "2,Left", &["same column"]);
    assert_refused(&["x\tx\ty\na\tb\tc\n"], "x,y", &["several columns"]);
}

#[test]
fn a_row_of_the_wrong_width_names_its_line() {
    assert_refused(&["a\tA\n\nb\n"], "", &["0.txt, line 3", "no tab"]);
    assert_refused(&["a\tA\nb\tb\tB\n"], "1,2", &["0.txt, line 2", "3 tab-separated fields"]);
    assert_refused(&["1\ta\tA\nb\tB\n"], "2,3", &["0.txt, line 2", "2 tab-separated fields"]);
    assert_refused(&["a,A\nb, b,B\nc,C\n"], "", &["0.txt, line 2", "3 comma-separated", "put quotes"]);
}
