//! omp's paths, with their selectors and lists, against a model of how omp 18.2.3 splits them.

use hookspan_adapters::adapter;
use hookspan_core::{Action, System, ToolCall};
use serde_json::json;

use crate::{
    calls::{analysed, files},
    project::{FILES, Project},
};

/// No file hides in a list, and a file is shown to hooks by a path that leads to it. The input is
/// a `path`.
pub fn paths(data: &[u8]) {
    let text = &*String::from_utf8_lossy(data);
    Project::shared(|project| {
        let omp = adapter(System::Omp);
        let at = project.at();
        let call = |tool| ToolCall::new(tool, json!({"path": text, "paths": [text]}));
        for tool in ["write", "grep", "ast_edit"] {
            analysed(omp, &call(tool), at);
        }
        if let Some(reads) = analysed(omp, &call("read"), at) {
            for file in listed(text, project) {
                let is_shown = reads.iter().flat_map(files).any(|read| *read == at.absolute(file));
                assert!(is_shown, "{file} is not in {reads:?}");
            }
        }

        let path = at.absolute(&format!("./{text}"));
        let write = Action::Write { path: path.clone(), content: String::new() };
        for system in [System::Claude, System::Aru] {
            let shown = adapter(system).tools.present(&write, at).remove(0);
            assert_eq!(analysed(adapter(system), &shown, at), Some(vec![write.clone()]));
        }
        let shown = omp.tools.present(&write, at).remove(0);
        assert_eq!(shown.input["path"].as_str().map(|spelled| at.absolute(spelled)), Some(path));
    });
}

/// Entries of a list that omp is sure to read.
fn listed<'a>(text: &'a str, project: &Project) -> Vec<&'a str> {
    let whole = plain(text);
    let is_one_path = |head: &str| project.at().absolute(head).exists();
    if whole.contains([':', '[']) || is_one_path(whole) {
        return Vec::new();
    }
    let exists = |part: &&str| FILES.contains(part);
    let separators: [fn(char) -> bool; 4] =
        [|c| c == ';', |c| c == ',', is_space, |c| c == ',' || is_space(c)];
    for (rank, is_separator) in separators.into_iter().enumerate() {
        let mut parts = split(whole, is_separator);
        let is_list = parts.len() > 1;
        parts.retain(|part| !part.is_empty());
        // A semicolon always counts, a comma if any entry exists, and a space if all do.
        match rank {
            _ if !is_list => {}
            0 | 1 => return parts.into_iter().filter(exists).collect(),
            _ if parts.iter().all(exists) => return parts,
            _ => {}
        }
    }
    FILES.into_iter().filter(|file| *file == whole).collect()
}

fn split(text: &str, is_separator: fn(char) -> bool) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut depth = 0_usize;
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        match c {
            '\\' => drop(chars.next()),
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ if depth == 0 && is_separator(c) => {
                parts.push(plain(&text[start..at]));
                start = at + c.len_utf8();
            }
            _ => {}
        }
    }
    parts.push(plain(&text[start..]));
    parts
}

fn plain(entry: &str) -> &str {
    let entry = entry.trim_matches(is_space);
    entry.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(entry)
}

/// JavaScript's `\s`.
fn is_space(c: char) -> bool {
    c == '\u{feff}' || (c.is_whitespace() && c != '\u{85}')
}
