//! Reads a report that `conformance --format json` printed, whichever version of hookspan that was.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{CaseResult, Report, SUITE_VERSION};
use crate::input::{self, JSON_LIMIT};
use crate::{Error, Network};

#[derive(Deserialize)]
pub(super) struct Stored {
    pub(super) suite_version: String,
    network: Network,
    pub(super) cases: Vec<CaseResult>,
}

impl Stored {
    /// `only` is the one version of the suite that it may have, if there is one.
    pub(super) fn read(file: &Path, only: Option<&str>) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Versioned {
            suite_version: String,
        }
        let text = input::text(file, JSON_LIMIT)?;
        let text = text.trim_start_matches('\u{feff}');
        let refused = |error: serde_json::Error| {
            let what =
                if error.is_eof() { "the report is cut short" } else { "this is not a report" };
            let mut refusal = Error::json(file, &error);
            if let Error::Malformed { message, .. } = &mut refusal {
                *message =
                    format!("{what} ({message}). `hookspan conformance --format json` prints one");
            }
            refusal
        };
        let Versioned { suite_version } = serde_json::from_str(text).map_err(refused)?;
        if let Some(own) = only.filter(|own| *own != suite_version) {
            let message = format!(
                "this report is of suite {suite_version}, and this hookspan has suite {own}"
            );
            return Err(Error::at(file, text, text.find("suite_version").unwrap_or(0), message));
        }
        serde_json::from_str(text).map_err(refused)
    }
}

impl Report {
    /// Adds up the JSON reports of several shards or subjects. A later result replaces one of the same case and subject.
    #[doc(hidden)]
    pub fn merge(files: &[PathBuf]) -> Result<Self, Error> {
        let mut cases = Vec::new();
        let mut places = BTreeMap::new();
        let mut network = Network::Loopback;
        for file in files {
            // The results of another version's cases cannot be added to these.
            let stored = Stored::read(file, Some(SUITE_VERSION))?;
            if stored.network != Network::Loopback {
                network = stored.network;
            }
            for result in stored.cases {
                let key = (result.id.clone(), result.subject.clone());
                let place = *places.entry(key).or_insert(cases.len());
                match cases.get_mut(place) {
                    Some(earlier) => *earlier = result,
                    None => cases.push(result),
                }
            }
        }
        Ok(Self::new(cases, network))
    }
}
