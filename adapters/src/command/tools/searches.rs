//! Finds the searches and fetches in a shell command.

use std::path::PathBuf;

use hookspan_core::Action;

use crate::syntax::{operands::operands, shell::Command};

/// What `command`, which runs `program`, searches or fetches. `resolve` gives the paths that a word names.
pub(super) fn actions(
    program: &str,
    command: &Command,
    is_fed: bool,
    resolve: impl Fn(&str) -> Vec<PathBuf>,
) -> Vec<Action> {
    let words: Vec<_> = command.arguments().iter().map(|word| word.text.as_str()).collect();
    let value_of = |options: &[&str]| {
        words.windows(2).find(|pair| options.contains(&pair[0])).map(|pair| pair[1].to_owned())
    };
    let places = |named: &[&str]| -> Vec<_> {
        let named = if named.is_empty() { &["."] } else { named };
        named.iter().flat_map(|word| resolve(word)).map(Some).collect()
    };
    let listing = |pattern: Option<String>, named: &[&str]| {
        let pattern = pattern.unwrap_or_else(|| "**/*".into());
        let action = |path| Action::Glob { pattern: pattern.clone(), path };
        places(named).into_iter().map(action).collect()
    };
    let operands = || Vec::from_iter(operands(program, &words).into_iter().map(|at| words[at]));
    match program {
        "curl" | "wget" => {
            let is_url = |word: &&&str| word.starts_with("http://") || word.starts_with("https://");
            words.iter().filter(is_url).map(|url| Action::Fetch { url: (*url).into() }).collect()
        }
        "find" => {
            let folders = words.iter().take_while(|word| !word.starts_with(['-', '(', '!']));
            listing(value_of(&["-name", "-iname"]), &words[..folders.count()])
        }
        "rg" if words.contains(&"--files") => listing(value_of(&["-g", "--glob"]), &operands()),
        "rg" | "grep" | "egrep" | "fgrep" => {
            let mut named = operands();
            let first = || (!named.is_empty()).then(|| named.remove(0).to_owned());
            let Some(pattern) = value_of(&["-e", "--regexp"]).or_else(first) else {
                return Vec::new();
            };
            if named.is_empty() && is_fed {
                return Vec::new();
            }
            let glob = value_of(&["-g", "--glob", "--include"]);
            let action = |path| Action::Grep { pattern: pattern.clone(), path, glob: glob.clone() };
            places(&named).into_iter().map(action).collect()
        }
        _ => Vec::new(),
    }
}
