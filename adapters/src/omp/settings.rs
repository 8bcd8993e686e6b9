//! omp's `config.yml`, as far as it bears on hooks.

use std::{collections::HashMap, path::Path, time::Duration};

use hookspan_core::{Places, Position, Scope};
use yaml_rust2::{Event, ScanError, Yaml, YamlLoader, parser::Parser};

use crate::disk;

const MOST_DEPTH: usize = 128;
/// Of values once aliases are expanded, where a text counts once more for every [`TEXT_UNIT`] bytes.
const MOST_VALUES: usize = 20_000;
const TEXT_UNIT: usize = 256;

/// omp's own folder at each scope. The project's files hide the user's.
pub(super) const ROOTS: [(Scope, &str); 2] =
    [(Scope::Project, ".omp"), (Scope::User, "~/.omp/agent")];

/// The settings in a file, which are null if there is none; or where and why it cannot be read.
pub(super) fn load(path: &Path) -> Result<Yaml, (Position, String)> {
    let text = match disk::read(path, disk::SMALL) {
        Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
        Err(error) if disk::is_absent(&error) => return Ok(Yaml::Null),
        Err(error) => return Err((Position::START, error.to_string())),
    };
    let text = text.trim_start_matches('\u{feff}');
    parse(text).map_err(|error| {
        let start = text.char_indices().nth(error.marker().index());
        let start = start.map_or(text.len(), |(byte, _)| byte);
        (Position::of(text, start..start), error.info().into())
    })
}

/// The first document in `text`.
pub(super) fn parse(text: &str) -> Result<Yaml, ScanError> {
    measure(text)?;
    Ok(YamlLoader::load_from_str(text)?.into_iter().next().unwrap_or(Yaml::Null))
}

/// Refuses what the loader must not see: it recurses, and copies a value for each alias.
fn measure(text: &str) -> Result<(), ScanError> {
    let mut parser = Parser::new_from_str(text);
    // For each open collection: its anchor, the count of values before it, and its height so far.
    let mut open: Vec<(usize, usize, usize)> = Vec::new();
    let (mut anchored, mut values) = (HashMap::new(), 0);
    loop {
        let (event, mark) = parser.next_token()?;
        let (anchor, before, height) = match event {
            Event::StreamEnd => return Ok(()),
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                open.push((anchor, values, 0));
                (0, values, 0)
            }
            Event::SequenceEnd | Event::MappingEnd => open.pop().unwrap_or_default(),
            Event::Scalar(text, _, anchor, _) => {
                let before = values;
                values += text.len() / TEXT_UNIT;
                (anchor, before, 0)
            }
            Event::Alias(anchor) => {
                let (size, height) = anchored.get(&anchor).copied().unwrap_or_default();
                values += size;
                (0, values, height)
            }
            _ => continue,
        };
        values += 1;
        anchored.insert(anchor, (values - before, height));
        if let Some((.., outer)) = open.last_mut() {
            *outer = (height + 1).max(*outer);
        }
        if open.len() + height > MOST_DEPTH {
            return Err(ScanError::new(mark, &format!("it is nested more than {MOST_DEPTH} deep")));
        } else if values > MOST_VALUES {
            return Err(ScanError::new(mark, &format!("it holds more than {MOST_VALUES} values")));
        }
    }
}

/// The first value that `pick` finds in the project's settings, and then in the user's.
fn setting<T>(places: &Places, pick: impl Fn(&Yaml) -> Option<T>) -> Option<T> {
    ROOTS
        .iter()
        .find_map(|(_, root)| pick(&load(&places.resolve(&format!("{root}/config.yml"))).ok()?))
}

/// The time that the settings give a `tool_call` handler, where they say.
pub(super) fn call_limit(places: &Places) -> Option<Duration> {
    setting(places, |settings| {
        let millis = settings["extensionHandlers"]["toolCallTimeoutMs"].as_i64()?;
        u64::try_from(millis).ok().filter(|&millis| millis > 0).map(Duration::from_millis)
    })
}

/// Whether the settings turn off the file `name` in `hooks/pre`.
pub(super) fn is_disabled(places: &Places, name: &str) -> bool {
    let is_its_id = |id: &Yaml| {
        id.as_str()
            .is_some_and(|id| id.starts_with("hook:pre:") && id.ends_with(&format!(":{name}")))
    };
    setting(places, |settings| Some(settings["disabledExtensions"].as_vec()?.iter().any(is_its_id)))
        .unwrap_or(false)
}

/// Whether the settings make omp ask before calls, which by default it does not.
pub(super) fn asks_for_approval(places: &Places) -> bool {
    setting(places, |settings| Some(settings["tools"]["approvalMode"].as_str()? != "yolo"))
        .unwrap_or(false)
}
