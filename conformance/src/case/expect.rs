//! A case's expectations: where to look, and what must hold there.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::json::{exactly_one, refuse_unused};
use super::user_test::Texts;
use crate::error::FormatError;

/// One observation and its test.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct Expectation {
    pub(crate) probe: Probe,
    pub(crate) test: Test,
    /// Holds only where the dialect is native.
    pub(crate) home: bool,
    /// The expectation as written, for reports.
    pub(crate) written: Value,
}

/// Where to look.
#[derive(Clone, Debug)]
pub(crate) enum Probe {
    Exists(String),
    Absent(String),
    File(String),
    Trace { lines: Vec<String>, any_order: bool },
    Result { step: usize, error: Option<bool> },
    Request { which: Which, of: Option<Thread>, part: Option<Part> },
    Requests { count: usize, of: Thread },
    NeverSent(Vec<String>),
    Http { path: String, times: Option<usize> },
    Mcp { tool: String, times: Option<usize> },
    Dialogs(usize),
    Output,
}

/// Which of the model's requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) enum Which {
    Any,
    Every,
    Last,
    Number(usize),
}

impl TryFrom<Value> for Which {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match (value.as_str(), value.as_u64().and_then(|number| usize::try_from(number).ok())) {
            (Some("any"), _) => Ok(Self::Any),
            (Some("every"), _) => Ok(Self::Every),
            (Some("last"), _) => Ok(Self::Last),
            (_, Some(number @ 1..)) => Ok(Self::Number(number)),
            _ => Err("`request` is \"any\", \"every\", \"last\" or a number from 1"),
        }
    }
}

/// A part of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Part {
    System,
    Messages,
    Assistant,
    Tools,
}

/// What must hold of an observed value.
#[derive(Clone, Debug, Default)]
pub(crate) struct Test {
    pub(crate) at: Option<String>,
    pub(crate) present: Option<bool>,
    pub(crate) equals: Option<Value>,
    pub(crate) contains: Vec<String>,
    pub(crate) ordered: bool,
    pub(crate) count: Option<usize>,
    pub(crate) lacks: Vec<String>,
    pub(crate) matches: Option<regress::Regex>,
}

impl Test {
    /// Whether the test needs something to be there.
    pub(crate) fn is_positive(&self) -> bool {
        self.present == Some(true)
            || self.equals.is_some()
            || !self.contains.is_empty()
            || self.matches.is_some()
    }

    pub(crate) fn is_empty(&self) -> bool {
        !self.is_positive() && self.present.is_none() && self.lacks.is_empty()
    }
}

impl Expectation {
    /// Whether a subject that does nothing would fail this.
    pub(super) fn is_positive(&self) -> bool {
        match &self.probe {
            Probe::Exists(_) => true,
            Probe::Trace { lines, .. } => !lines.is_empty(),
            Probe::Requests { count, .. } | Probe::Dialogs(count) => *count > 0,
            Probe::Http { times: Some(times), .. } | Probe::Mcp { times: Some(times), .. } => {
                *times > 0
            }
            _ => self.test.is_positive(),
        }
    }
}

fn texts(given: Option<Texts>) -> Result<Vec<String>, FormatError> {
    let texts = given.unwrap_or_default().all().to_vec();
    if texts.iter().any(String::is_empty) {
        Err("the empty string is in every text".into())
    } else {
        Ok(texts)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    /// Only for whoever reads a report, which quotes the expectation as written.
    #[serde(rename = "name")]
    _name: Option<String>,
    exists: Option<String>,
    absent: Option<String>,
    file: Option<String>,
    trace: Option<Vec<String>>,
    any_order: Option<bool>,
    result: Option<usize>,
    error: Option<bool>,
    request: Option<Which>,
    requests: Option<usize>,
    never_sent: Option<Texts>,
    of: Option<Thread>,
    #[serde(rename = "in")]
    part: Option<Part>,
    http: Option<String>,
    mcp: Option<String>,
    times: Option<usize>,
    dialogs: Option<usize>,
    output: Option<bool>,
    at: Option<String>,
    present: Option<bool>,
    equals: Option<Value>,
    contains: Option<Texts>,
    ordered: Option<bool>,
    count: Option<usize>,
    lacks: Option<Texts>,
    matches: Option<String>,
    #[serde(default)]
    home: bool,
}

impl TryFrom<Value> for Expectation {
    type Error = FormatError;

    fn try_from(written: Value) -> Result<Self, FormatError> {
        let mut stored = Stored::deserialize(&written)
            .map_err(|cause| FormatError::Part { part: written.to_string(), cause })?;
        let never_sent = Some(texts(stored.never_sent)?).filter(|texts| !texts.is_empty());
        let probes = [
            stored.exists.map(Probe::Exists),
            stored.absent.map(Probe::Absent),
            stored.file.map(Probe::File),
            stored.trace.map(|lines| Probe::Trace {
                lines,
                any_order: stored.any_order.take().unwrap_or(false),
            }),
            stored.result.map(|step| Probe::Result { step, error: stored.error.take() }),
            stored.request.map(|which| Probe::Request {
                which,
                of: stored.of.take(),
                part: stored.part.take(),
            }),
            stored.requests.map(|count| Probe::Requests {
                count,
                of: stored.of.take().unwrap_or(Thread::Main),
            }),
            never_sent.map(Probe::NeverSent),
            stored.http.map(|path| Probe::Http { path, times: stored.times.take() }),
            stored.mcp.map(|tool| Probe::Mcp { tool, times: stored.times.take() }),
            stored.dialogs.map(Probe::Dialogs),
            stored.output.map(|_| Probe::Output),
        ];
        let keys = "`exists`, `absent`, `file`, `trace`, `result`, `request`, `requests`, `never_sent`, `http`, `mcp`, `dialogs` and `output`";
        let probe = exactly_one(probes, keys)?;
        let regex = |pattern: String| regress::Regex::new(&pattern).map_err(FormatError::Pattern);
        let test = Test {
            at: stored.at,
            present: stored.present,
            // An `Option` field reads `null` as absent, yet null is a value worth expecting.
            equals: stored.equals.or_else(|| written.get("equals").cloned()),
            contains: texts(stored.contains)?,
            ordered: stored.ordered.unwrap_or(false),
            count: stored.count,
            lacks: texts(stored.lacks)?,
            matches: stored.matches.map(regex).transpose()?,
        };
        refuse_unused(&[
            ("any_order", stored.any_order.is_some()),
            ("error", stored.error.is_some()),
            ("of", stored.of.is_some()),
            (
                "in",
                stored.part.is_some()
                    || matches!(probe, Probe::Request { part: Some(_), .. }) && test.at.is_some(),
            ),
            ("times", stored.times.is_some()),
            ("count", test.count.is_some() && test.contains.is_empty()),
            ("ordered", test.ordered && test.contains.is_empty()),
            ("at", test.at.is_some() && test.is_empty()),
            (
                "present",
                test.present == Some(false) && (test.is_positive() || !test.lacks.is_empty()),
            ),
        ])?;
        if test.at.as_ref().is_some_and(|pointer| !pointer.is_empty() && !pointer.starts_with('/'))
        {
            return Err("`at` is a JSON pointer, so it starts with `/`".into());
        }
        if test.count == Some(0) {
            return Err("write `lacks` in place of a `count` of 0".into());
        }
        let (takes_test, needs_test) = match probe {
            Probe::File(_) | Probe::Request { .. } | Probe::Output => (true, true),
            Probe::Result { error, .. } => (true, error.is_none()),
            Probe::Http { times, .. } | Probe::Mcp { times, .. } => (true, times.is_none()),
            _ => (false, false),
        };
        match test.is_empty() {
            true if needs_test => Err(FormatError::MissingTest(written)),
            false if !takes_test => Err(FormatError::UnusedTest(written)),
            _ => Ok(Self { probe, test, home: stored.home, written }),
        }
    }
}

/// The conversation that a request belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Thread {
    Main,
    Subagent,
    /// A prompt or agent handler.
    Judge,
    /// The agent's own side requests, such as for a summary.
    #[default]
    Side,
}
