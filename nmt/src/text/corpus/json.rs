//! JSON Lines: `{"en": …, "yo": …}`, or the same inside `"translation"`, as Hugging Face data sets have it.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Map, Value};

use super::quoting::Row;
use super::{Entry, columns, header};
use crate::{Error, Result};

/// The objects that decide which keys there are. The first alone may lack one.
const SAMPLE: usize = 100;

pub(super) fn read(
    path: &Path,
    lines: &[String],
    wanted: Option<&[String; 2]>,
    notes: &mut Vec<String>,
) -> Result<Vec<Entry>> {
    let filled = (1..).zip(lines).filter(|(_, text)| !text.trim().is_empty());
    let Some((first_line, _)) = filled.clone().next() else { return Ok(Vec::new()) };
    let objects =
        filled.map(|(line, text)| Ok((line, parse(text).map_err(|cause| Error::line(path, line, cause))?)));

    let mut keys = BTreeSet::new();
    for object in objects.clone().take(SAMPLE) {
        keys.extend(object?.1.into_iter().filter(|(_, value)| value.is_string()).map(|(key, _)| key));
    }
    let keys = Row { line: first_line, fields: keys.into_iter().map(Into::into).collect() };
    let [source, target] = match wanted {
        Some(wanted) => columns::find_both(path, &keys, wanted)?,
        None => direction(&keys).map_err(|cause| Error::line(path, first_line, cause))?,
    }
    .map(|column| &*keys.fields[column]);
    notes.push(format!("the source is `{source}` and the target is `{target}`"));

    let entry = |(line, object): (usize, Map<String, Value>)| {
        let text = |key: &str| match object.get(key) {
            Some(Value::String(text)) => Ok(text.replace("\r\n", " ").replace('\n', " ")),
            Some(Value::Number(number)) => Ok(number.to_string()),
            None | Some(Value::Null) => Ok(String::new()),
            Some(_) => Err(Error::line(path, line, format!("the value of `{key}` is not text"))),
        };
        Ok(Entry::new(line, &text(source)?, &text(target)?))
    };
    objects.map(|object: Result<_>| entry(object?)).collect()
}

fn parse(line: &str) -> std::result::Result<Map<String, Value>, String> {
    let mut object: Map<String, Value> = serde_json::from_str(line).map_err(|cause| {
        let cause = cause.to_string().replace("line 1 column", "column");
        format!(
            "each line must be one JSON object, and this is not ({cause}); if it is a table, pass --format"
        )
    })?;
    match object.get_mut("translation") {
        Some(Value::Object(languages)) => Ok(std::mem::take(languages)),
        _ => Ok(object),
    }
}

/// The keys of an object have no order, so only their names can tell the source from the target.
fn direction(keys: &Row) -> std::result::Result<[usize; 2], String> {
    let undecided = |cause| format!("{cause} ({}); {}", columns::list(keys), columns::CHOOSE);
    match &keys.fields[..] {
        [first, second] if header::comes_first(first, second) => Ok([0, 1]),
        [first, second] if header::comes_first(second, first) => Ok([1, 0]),
        [_, _] => Err(undecided("the keys do not say which is the source")),
        [] | [_] => Err("a pair needs two keys that hold text, at the top or inside `translation`".into()),
        _ => Err(undecided("more than two keys hold text")),
    }
}
