//! The set of cases: loading it, and narrowing it by dialect, filter and shard.

use std::fs;
use std::path::Path;
use std::str::FromStr;

use hookspan_core::System;
use include_dir::{Dir, DirEntry, include_dir};

use crate::input::{self, JSON_LIMIT};
use crate::{Case, Error, Level};

static EMBEDDED: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/cases");

/// Cases, in the order of their ids.
#[derive(Clone, Debug)]
pub struct Suite {
    cases: Vec<Case>,
    /// The ids of all cases, selected or not.
    ids: Vec<String>,
}

/// One of several equal parts of a suite, written `I/N` with I from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once('/').map(|(index, count)| (index.parse(), count.parse())) {
            Some((Ok(index @ 1..), Ok(count))) if index <= count => Ok(Self { index, count }),
            _ => Err("a shard reads I/N, with I from 1 to N"),
        }
    }
}

impl Suite {
    /// The cases of `dialect` whose id holds any of `filters`, from `folder` or else those in the binary.
    ///
    /// No dialect or no filter means all. A filter that matches nothing is an error. Only the selected files are parsed.
    pub fn load(
        folder: Option<&Path>,
        dialect: Option<System>,
        filters: &[String],
    ) -> Result<Self, Error> {
        let mut files = Vec::new();
        match folder {
            Some(folder) => read_folder(folder, "", &[], &mut files)?,
            None => read_embedded(&EMBEDDED, &mut files),
        }
        files.sort();
        let prefix = dialect.map(|dialect| format!("{dialect}/")).unwrap_or_default();
        let mut named: Vec<_> = files
            .iter()
            .filter_map(|(path, text)| Some((path.strip_suffix(".json")?, path, text)))
            .filter(|(id, ..)| id.starts_with(&prefix))
            .collect();
        // A file's whole path selects that case alone, whereas its id may be part of a longer one.
        let selects = |filter: &String, id: &str, path: &str| id.contains(filter) || filter == path;
        let is_used = |filter| named.iter().any(|(id, path, _)| selects(filter, id, path));
        if let Some(unused) = filters.iter().find(|filter| !is_used(filter)) {
            return Err(Error::NoMatch(unused.clone()));
        }
        named.retain(|(id, path, _)| {
            filters.is_empty() || filters.iter().any(|filter| selects(filter, id, path))
        });
        if named.is_empty() {
            return Err(Error::NoMatch(prefix));
        }
        let folder = folder.unwrap_or(Path::new("fixtures/cases"));
        let cases =
            named.into_iter().map(|(id, path, text)| Case::parse(id, &folder.join(path), text));
        let ids =
            files.iter().filter_map(|(path, _)| Some(path.strip_suffix(".json")?.into())).collect();
        Ok(Self { cases: cases.collect::<Result<_, _>>()?, ids })
    }

    /// Keeps the cases of one level, of which there must be some.
    #[doc(hidden)]
    pub fn at_level(mut self, level: Level) -> Result<Self, Error> {
        self.cases.retain(|case| case.level == level);
        if self.cases.is_empty() { Err(Error::NoneAtLevel(level)) } else { Ok(self) }
    }

    /// Keeps every Nth case, so that slow groups are spread over the shards.
    #[must_use]
    #[doc(hidden)]
    pub fn shard(self, shard: Shard) -> Self {
        Self {
            cases: self.cases.into_iter().skip(shard.index - 1).step_by(shard.count).collect(),
            ..self
        }
    }

    /// Whether there is such a case, selected or not.
    pub(crate) fn knows(&self, id: &str) -> bool {
        self.ids.iter().any(|known| known == id)
    }

    /// The selected cases.
    pub fn cases(&self) -> &[Case] {
        &self.cases
    }
}

fn read_embedded(folder: &Dir<'_>, files: &mut Vec<(String, String)>) {
    for entry in folder.entries() {
        match entry {
            DirEntry::Dir(inner) => read_embedded(inner, files),
            DirEntry::File(file) => {
                files.push((
                    file.path().to_string_lossy().into(),
                    String::from_utf8_lossy(file.contents()).into(),
                ));
            }
        }
    }
}

/// `above` holds the real paths of the folders that led here, to which a link may lead back.
fn read_folder(
    folder: &Path,
    prefix: &str,
    above: &[&Path],
    files: &mut Vec<(String, String)>,
) -> Result<(), Error> {
    let real = folder.canonicalize().map_err(Error::io(folder))?;
    if above.contains(&&*real) {
        return Ok(());
    }
    for entry in fs::read_dir(folder).map_err(Error::io(folder))? {
        let entry = entry.map_err(Error::io(folder))?;
        let path = entry.path();
        let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
        if path.is_dir() {
            read_folder(&path, &format!("{name}/"), &[above, &[&real]].concat(), files)?;
        } else if name.ends_with(".json") {
            files.push((name, input::text(&path, JSON_LIMIT)?));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ids(suite: &Suite) -> Vec<String> {
        suite.cases().iter().map(|case| case.id.clone()).collect()
    }

    #[test]
    fn every_embedded_case_loads_and_the_shards_share_them_out() {
        let suite = Suite::load(None, None, &[]).unwrap();
        let shard = |text: &str| ids(&suite.clone().shard(text.parse().unwrap()));
        let mut shared = [shard("1/3"), shard("2/3"), shard("3/3")].concat();
        let mut all = ids(&suite);
        shared.sort();
        all.sort();
        assert_eq!(shared, all);
    }

    #[test]
    fn a_path_selects_its_case_alone() {
        let load = |filter: &str| ids(&Suite::load(None, None, &[filter.into()]).unwrap());
        assert!(load("claude/doors/structural-edit").len() > 1);
        assert_eq!(load("claude/doors/structural-edit.json"), ["claude/doors/structural-edit"]);
    }

    #[test]
    fn a_shard_outside_its_count_is_refused() {
        for text in ["0/2", "3/2", "1/0", "2", "a/b"] {
            assert!(text.parse::<Shard>().is_err(), "{text}");
        }
    }

    #[test]
    fn each_filter_must_match_a_case_of_the_dialect() {
        let load =
            |filters: [&str; 2]| Suite::load(None, Some(System::Omp), &filters.map(String::from));
        assert!(ids(&load(["/", "omp/"]).unwrap()).iter().all(|id| id.starts_with("omp/")));
        assert!(
            matches!(load(["omp/", "aru/exit"]), Err(Error::NoMatch(filter)) if filter == "aru/exit")
        );
    }
}
