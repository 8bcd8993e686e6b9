//! The two levels of cases: `core` and `extended`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Whether every implementation is expected to pass a case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// What any implementation must do.
    Core,
    /// What the dialect's own agent does beyond that.
    Extended,
}

impl fmt::Display for Level {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Core => "core",
            Self::Extended => "extended",
        })
    }
}

impl FromStr for Level {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let level =
            [Self::Core, Self::Extended].into_iter().find(|level| level.to_string() == text);
        level.ok_or("a level is `core` or `extended`")
    }
}
