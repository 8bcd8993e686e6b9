//! A JavaScript regex, compiled when it is first needed, and tested within limits.
//!
//! The regex engine backtracks and cannot be interrupted. So a test that could be slow runs on a
//! thread of its own, which is left behind if it does not finish in time.

use std::{
    io,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, mpsc},
    thread,
    time::Duration,
};

use regress::Regex;

const TIME_LIMIT: Duration = Duration::from_secs(1);
/// The engine recurses into groups and alternatives, and keeps a record of each repetition.
const MOST_BYTES: usize = 16 << 10;
const MOST_BRANCHES: usize = 500;
const MOST_DEPTH: usize = 32;
const MOST_REPEATS: usize = 100_000;
/// The steps that take a few milliseconds.
const QUICK_STEPS: usize = 10_000_000;
/// How many threads may be left behind at once.
const MOST_RUNAWAYS: usize = 2;

/// The patterns whose threads were left behind, and those threads.
static RUNAWAYS: Mutex<Vec<(String, thread::JoinHandle<()>)>> = Mutex::new(Vec::new());

/// Why a regex cannot be tested.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message says what it is")]
pub enum MatcherError {
    #[error("it has more than {most} {what}")]
    TooLarge { most: usize, what: &'static str },
    #[error("it takes more than {TIME_LIMIT:?}")]
    TooSlow,
    #[error("other matchers have run away; mend those, and start again")]
    Runaways,
    #[error("no thread can be started for it: {0}")]
    NoThread(io::Error),
}

#[derive(Clone, Debug)]
pub(super) struct Pattern {
    source: String,
    shape: Shape,
    compiled: OnceLock<Result<Arc<Regex>, String>>,
}

impl Pattern {
    pub(super) fn new(source: &str) -> Self {
        Self { source: source.into(), shape: Shape::of(source), compiled: OnceLock::new() }
    }

    pub(super) fn source(&self) -> &str {
        &self.source
    }

    /// Why JavaScript rejects it. One that is past a limit is not looked at.
    pub(super) fn error(&self) -> Option<&str> {
        self.excess().is_none().then(|| self.regex().err())?
    }

    /// Whether it is valid and finds a match.
    pub(super) fn test(&self, subject: &str) -> Result<bool, MatcherError> {
        if !subject.contains(self.opening()) {
            return Ok(false);
        }
        if let Some(excess) = self.excess() {
            return Err(excess);
        }
        match self.regex() {
            Ok(regex) if self.most_steps(subject) > QUICK_STEPS => self.race(regex, subject),
            Ok(regex) => Ok(regex.find(subject).is_some()),
            Err(_) => Ok(false),
        }
    }

    fn regex(&self) -> Result<&Arc<Regex>, &str> {
        let compiled = self.compiled.get_or_init(|| {
            if self.shape.repeats_a_boundary {
                return Err("Nothing to repeat".into());
            }
            Regex::new(&self.source).map(Arc::new).map_err(|error| error.to_string())
        });
        compiled.as_ref().map_err(String::as_str)
    }

    /// A text that every match starts with, which rules out most subjects without compiling.
    fn opening(&self) -> &str {
        let source = self.source.strip_prefix('^').unwrap_or(&self.source);
        let rest = source.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let optional = usize::from(rest.starts_with(['*', '?', '{']));
        let length = (source.len() - rest.len()).saturating_sub(optional);
        if rest.contains('|') { "" } else { &source[..length] }
    }

    fn excess(&self) -> Option<MatcherError> {
        let Shape { branches, depth, repeats, .. } = self.shape;
        let limits = [
            (self.source.len(), MOST_BYTES, "bytes"),
            (branches, MOST_BRANCHES, "alternatives"),
            (depth, MOST_DEPTH, "levels of groups"),
            (repeats, MOST_REPEATS, "counted repetitions"),
        ];
        let (_, most, what) = limits.into_iter().find(|(has, most, _)| has > most)?;
        Some(MatcherError::TooLarge { most, what })
    }

    /// At each start, each loop may end anywhere and each branch go either way.
    fn most_steps(&self, subject: &str) -> usize {
        let Shape { loops, branches, options, loops_a_group, .. } = self.shape;
        if loops_a_group {
            return usize::MAX;
        }
        let power =
            |base: usize, times| base.saturating_pow(u32::try_from(times).unwrap_or(u32::MAX));
        let paths =
            power(subject.len() + 1, loops + 1).saturating_mul(power(2, branches + options));
        paths.saturating_mul(self.source.len())
    }

    fn race(&self, regex: &Arc<Regex>, subject: &str) -> Result<bool, MatcherError> {
        let left = runaways();
        if left.iter().any(|(source, _)| *source == self.source) {
            return Err(MatcherError::TooSlow);
        } else if left.len() >= MOST_RUNAWAYS {
            return Err(MatcherError::Runaways);
        }
        drop(left);
        let regex = Arc::clone(regex);
        let subject = subject.to_owned();
        let (sender, found) = mpsc::channel();
        let search = thread::Builder::new()
            .spawn(move || _ = sender.send(regex.find(&subject).is_some()))
            .map_err(MatcherError::NoThread)?;
        found.recv_timeout(TIME_LIMIT).map_err(|_| {
            runaways().push((self.source.clone(), search));
            MatcherError::TooSlow
        })
    }
}

fn runaways() -> MutexGuard<'static, Vec<(String, thread::JoinHandle<()>)>> {
    let mut left = RUNAWAYS.lock().unwrap_or_else(PoisonError::into_inner);
    left.retain(|(_, search)| !search.is_finished());
    left
}

/// What a pattern's cost depends on. Each count may be too high, and is never too low.
#[derive(Clone, Copy, Debug, Default)]
struct Shape {
    loops: usize,
    options: usize,
    branches: usize,
    depth: usize,
    /// The most times that `{N}` makes any part repeat, through the groups around it.
    repeats: usize,
    loops_a_group: bool,
    /// `\b` or `\B` has a quantifier, which JavaScript rejects and the engine takes.
    repeats_a_boundary: bool,
}

impl Shape {
    fn of(source: &str) -> Self {
        let mut shape = Self::default();
        let mut chars = source.chars();
        let mut in_class = false;
        // The most repeats within each open group, and those of the part that has just ended.
        let mut open = Vec::new();
        let mut last = 1_usize;
        while let Some(next) = chars.next() {
            let before = std::mem::replace(&mut last, 1);
            match next {
                '\\' => {
                    let boundary = matches!(chars.next(), Some('b' | 'B')) && !in_class;
                    let rest = chars.as_str();
                    shape.repeats_a_boundary |= boundary
                        && (rest.starts_with(['*', '+', '?']) || least_count(rest).is_some());
                }
                '[' | ']' => in_class = next == '[',
                _ if in_class => {}
                '|' => shape.branches += 1,
                '?' => shape.options += 1,
                '*' | '+' => shape.loops += 1,
                '{' => {
                    let count = least_count(&source[source.len() - chars.as_str().len() - 1..]);
                    let repeats = before.saturating_mul(count.unwrap_or(1).max(1));
                    shape.loops += 1;
                    for most in open.iter_mut().chain([&mut shape.repeats]) {
                        *most = repeats.max(*most);
                    }
                }
                '(' if open.len() > MOST_DEPTH => break,
                '(' => {
                    open.push(1);
                    shape.depth = shape.depth.max(open.len());
                }
                ')' => {
                    last = open.pop().unwrap_or(1);
                    shape.loops_a_group |= chars.as_str().starts_with(['*', '+', '{']);
                }
                _ => {}
            }
        }
        shape
    }
}

/// The `N` of the `{N}`, `{N,}` or `{N,M}` with which `text` starts.
fn least_count(text: &str) -> Option<usize> {
    fn after_digits(text: &str) -> &str {
        text.trim_start_matches(|c: char| c.is_ascii_digit())
    }
    let counts = text.strip_prefix('{')?;
    let rest = after_digits(counts);
    let least = &counts[..counts.len() - rest.len()];
    let closed = rest.strip_prefix(',').map_or(rest, after_digits).starts_with('}');
    (closed && !least.is_empty()).then(|| least.parse().unwrap_or(usize::MAX))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn test(source: &str, subject: &str) -> Result<bool, String> {
        Pattern::new(source).test(subject).map_err(|error| error.to_string())
    }

    #[test]
    fn a_test_that_runs_away_is_refused_and_others_go_on() {
        let subject = "a".repeat(64);
        for _ in 0..3 {
            assert_eq!(test("(a+)+b", &subject), Err("it takes more than 1s".into()));
        }
        assert_eq!(runaways().len(), 1);
        assert_eq!(test("^(a|b)+$", &subject), Ok(true));
        assert_eq!(test("^(a|b)+c", &subject), Ok(false));
    }

    #[test]
    fn a_pattern_is_taken_up_to_each_limit_and_refused_past_it() {
        let nested = |depth| format!("{}a{}", "(".repeat(depth), ")".repeat(depth));
        for (within, past, limit) in [
            (nested(32), nested(33), "32 levels of groups"),
            (nested(32), "(".repeat(9000), "32 levels of groups"),
            ("b.|".repeat(500) + "a", "b.|".repeat(501) + "a", "500 alternatives"),
            (format!("a|{}", ".".repeat(16382)), ".".repeat(16385), "16384 bytes"),
            ("a|(b{1000}c){100}".into(), "a|(b{1000}c){101}".into(), "100000 counted repetitions"),
            (
                "a|b{1000}(c){1000}".into(),
                "(){99999999999999999999}".into(),
                "100000 counted repetitions",
            ),
        ] {
            assert_eq!(test(&within, "a"), Ok(true), "{limit}");
            assert_eq!(test(&past, "a"), Err(format!("it has more than {limit}")));
            assert_eq!(Pattern::new(&past).error(), None);
        }
    }

    #[test]
    fn braces_are_a_count_only_when_closed_around_a_number() {
        let counts = ["{2}", "{2,}", "{2,5}a", "{2", "{}", "{,5}"].map(least_count);
        assert_eq!(counts, [Some(2), Some(2), Some(2), None, None, None]);
    }

    #[test]
    fn only_what_every_match_starts_with_rules_a_subject_out() {
        for source in ["ab*", "ab?c?", "ab{0}", "^ab{0,1}", "b.|a", "b(c)|a", "a+"] {
            assert_eq!(test(source, "a"), Ok(true), "{source}");
        }
        let pattern = Pattern::new("^mcp__.*");
        assert!(!pattern.test("Bash").unwrap());
        assert!(pattern.compiled.get().is_none());
    }

    #[test]
    fn a_test_needs_no_thread_only_where_it_is_sure_to_be_quick() {
        let is_quick =
            |source, length| Pattern::new(source).most_steps(&"a".repeat(length)) <= QUICK_STEPS;
        assert!(is_quick("mcp__.*__write.*", 40) && is_quick("^(Edit|Write)$", 40));
        // Three starts, three ends of the loop and two ways for the option, by four characters.
        assert_eq!(Pattern::new("a*b?").most_steps("xy"), 3 * 3 * 2 * 4);
        assert_eq!(Pattern::new("a{1,}").most_steps("xy"), 3 * 3 * 5);
        assert!(is_quick(r"[*+(]\*\+[)*]", 4000));
        for source in
            ["(a)*", "(a)+", "(a){2,}", "a*a+a*a{1,}b", &"a?".repeat(20), &"(a|a)".repeat(20)]
        {
            assert!(!is_quick(source, 40), "{source}");
        }
    }
}
