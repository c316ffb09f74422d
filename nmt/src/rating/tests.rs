use approx::assert_abs_diff_eq;

use super::*;
use crate::Result;
use crate::evaluation::Resampling;

/// Twenty sources, and systems whose translations are their names.
fn sheet(names: &[&str], seed: u64) -> Sheet {
    let sources = Vec::from_iter((0..20).map(|line| format!("Ɔdɔ, \"{line}\"; yɛ")));
    let system = |(number, name): (usize, &&str)| System {
        name: format!("secret{number}"),
        translations: vec![name.to_string(); 20],
    };
    Sheet::new(&sources, &Vec::from_iter(names.iter().enumerate().map(system)), 12, seed).unwrap()
}

fn cells(sheet: &Sheet) -> Vec<Vec<String>> {
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(&sheet.csv[..]);
    reader.deserialize().map(|row| row.unwrap()).collect()
}

/// The cells, as filled in by a rater who scores each translation with the number that it spells.
fn filled(sheet: &Sheet) -> Vec<Vec<String>> {
    let mut rows = cells(sheet);
    for row in &mut rows[1..] {
        let [a, b] = [2, 3].map(|column| row[column].parse::<i32>().unwrap());
        row.splice(4.., [a, b, b - a].map(|answer| answer.to_string()));
    }
    rows
}

fn saved(rows: &[Vec<String>], separator: u8) -> String {
    let mut table = csv::WriterBuilder::new().delimiter(separator).flexible(true).from_writer(Vec::new());
    rows.iter().for_each(|row| table.write_record(row).unwrap());
    String::from_utf8(table.into_inner().unwrap()).unwrap()
}

fn read(sheet: &Sheet, contents: impl AsRef<[u8]>) -> Result<Marks> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, contents).unwrap();
    sheet.key.read_sheet(&file)
}

#[test]
fn the_sheet_is_blind_and_shuffled_and_holds_no_formula() {
    let sheet = sheet(&["=1+1", "\t@SUM(A1)"], 1);
    assert!(
        sheet.csv.starts_with("\u{feff}".as_bytes())
            && !String::from_utf8_lossy(&sheet.csv).contains("secret")
    );
    let rows = cells(&sheet);
    assert!(rows.iter().flatten().all(|cell| !cell.starts_with(['=', '+', '-', '@', '\t'])));
    assert!((1..12).contains(&rows.iter().filter(|row| row[2] == " =1+1").count()));
    assert!(!sheet.key.rows.is_sorted_by_key(|row| row.line));
}

#[test]
fn the_key_undoes_the_shuffle() {
    let sheet = sheet(&["2", "5", "3"], 1);
    let marks = read(&sheet, saved(&filled(&sheet), b',')).unwrap();
    let results = sheet.key.results(&[marks.clone(), marks], &Resampling::default());
    let mos = Vec::from_iter(
        results.mos.iter().map(|opinion| (opinion.mean.value, opinion.sentences, opinion.ratings)),
    );
    assert_eq!(mos, [(2.0, 12, 48), (5.0, 12, 48), (3.0, 12, 48)]);
    let cmos = results
        .cmos
        .iter()
        .map(|found| format!("{} {} {:+}", found.opinion.system, found.against, found.opinion.mean));
    let expected = [
        "secret1 secret0 +3.00 [+3.00, +3.00]",
        "secret2 secret0 +1.00 [+1.00, +1.00]",
        "secret2 secret1 -2.00 [-2.00, -2.00]",
    ];
    assert_eq!(Vec::from_iter(cmos), expected);
    assert_eq!([results.mos_agreement, results.cmos_agreement], [Some(1.0); 2]);
}

#[test]
fn a_sheet_reads_alike_however_it_was_sorted_and_saved() {
    let sheet = sheet(&["2", "4"], 1);
    let mut rows = filled(&sheet);
    let expected = read(&sheet, saved(&rows, b',')).unwrap();
    for row in &mut rows[1..] {
        row[4] += ",0";
        row[6] = if row[6] == "2" { " +２" } else { "−2" }.into();
        row.push("a note\nof two lines".into());
    }
    rows[1..].reverse();
    rows.iter_mut().for_each(|row| row.swap(0, 5));
    rows.insert(0, vec!["Ama's ratings".into()]);
    rows.push(["3", "mean", "", "", "3", "", "0"].map(String::from).into());
    assert_eq!(read(&sheet, saved(&rows, b';').replace('\n', "\r\n")).unwrap(), expected);
    let utf_16 =
        Vec::from_iter(format!("\u{feff}{}", saved(&rows, b'\t')).encode_utf16().flat_map(u16::to_le_bytes));
    assert_eq!(read(&sheet, utf_16).unwrap(), expected);
}

#[test]
fn faults_in_a_sheet_are_named() {
    let (other, sheet) = (sheet(&["2", "4"], 2), sheet(&["2", "4"], 1));
    let [other_code, repeated] = [&other, &sheet].map(|sheet| &*sheet.key.rows[0].code);
    for (row, column, cell, cause) in [
        (2, 4, "6", "line 3: `score of A` is `6`"),
        (2, 6, "NaN", "from -3 to 3"),
        (2, 0, other_code, "was it made with this sheet?"),
        (2, 0, repeated, "on line 2 too"),
        (2, 0, "", "its code is missing"),
        (0, 5, "", "`score of B`"),
        (0, 0, "", "no column is headed"),
    ] {
        let mut rows = filled(&sheet);
        rows[row][column] = cell.into();
        let error = read(&sheet, saved(&rows, b',')).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert!(read(&sheet, &sheet.csv).unwrap_err().to_string().contains("nothing"));
}

#[test]
fn agreement_is_krippendorffs_alpha() {
    // Within the units, the squared differences of the 7 pairable values weigh 2/1 + 0 + 16/2 = 10, so the
    // observed disagreement is 10/7. Among all 42 ordered pairs they sum to 2·(7·91 − 23²) = 216.
    let units = vec![vec![1.0, 2.0], vec![3.0, 3.0], vec![4.0, 4.0, 6.0], vec![5.0]];
    let expected = 1.0 - (10.0 / 7.0) / (2.0 * (7.0 * 91.0 - 23.0 * 23.0) / 42.0);
    assert_abs_diff_eq!(results::krippendorff_alpha(units).unwrap(), expected, epsilon = 1e-12);
    assert_eq!(results::krippendorff_alpha(vec![vec![1.0], vec![2.0]]), None);
    assert_eq!(results::krippendorff_alpha(vec![vec![3.0, 3.0]]), None);
}
