//! Parses untrusted Python and JavaScript within limits of size, depth and time.
//!
//! Both parsers recurse without a bound, and so does any code that walks or drops their trees. A text
//! cannot nest deeper than it has tokens, so each is parsed on a stack that is sized by their number.

use std::{
    io,
    path::Path,
    sync::{Mutex, PoisonError, mpsc},
    thread::{self, JoinHandle},
    time::Duration,
};

use oxc_allocator::Allocator;
use oxc_ast::AstKind;
use oxc_ast_visit::Visit;
use oxc_parser::{ParseOptions, Parser, ParserReturn};
use oxc_span::{ContentEq, SourceType};
use ruff_python_ast::{
    AnyNodeRef, Stmt,
    comparable::ComparableStmt,
    visitor::source_order::{SourceOrderVisitor, TraversalSignal},
};
use ruff_python_parser::ParseError;

use crate::disk;

pub(crate) const MAX_BYTES: u64 = 1 << 20;
/// About 10,000 lines. Many queries of a tree take time quadratic in this.
const MAX_TOKENS: usize = 100_000;
/// The deepest nesting of brackets, and of a tree's nodes.
const MAX_DEPTH: usize = 500;
/// The most imports of one module, direct or not. Symbolic links can make them endless.
pub(crate) const MAX_IMPORTS: usize = 1000;

const STACK: usize = 16 << 20;
const STACK_PER_TOKEN: usize = 4 << 10;
const TIME: Duration = Duration::from_secs(3);
const TIME_PER_TOKEN: Duration = Duration::from_micros(30);

/// A parser thread that timed out. No other starts while it runs, so that they cannot pile up.
static RUNAWAY: Mutex<Option<JoinHandle<()>>> = Mutex::new(None);

/// Why a text was not parsed, as a phrase. The text may still be valid.
pub(crate) struct Unread(pub(crate) String);

impl Unread {
    pub(crate) fn too_many_imports() -> Self {
        Self(format!("it leads to more than {MAX_IMPORTS} imports"))
    }

    fn too_deep() -> Self {
        Self(format!("it is nested more than {MAX_DEPTH} deep"))
    }
}

/// Reads a source file. Of one that is too large, it reads just enough for the parser to refuse it.
pub(crate) fn source(path: &Path) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&disk::head(path, MAX_BYTES + 1)?).into_owned())
}

/// Parses Python, and calls `read` with the text and its statements or its first syntax error.
pub(crate) fn python<T: Send + 'static>(
    text: &str,
    read: impl FnOnce(&str, Result<&[Stmt], ParseError>) -> T + Send + 'static,
) -> Result<T, Unread> {
    within_limits(text, |text| match ruff_python_parser::parse_module(text) {
        Ok(parsed) => {
            let mut depth = Depth::default();
            depth.visit_body(parsed.suite());
            depth.check().map(|()| read(text, Ok(parsed.suite())))
        }
        Err(error) => Ok(read(text, Err(error))),
    })
}

/// Parses JavaScript or TypeScript, and calls `read` with the text and its tree.
pub(crate) fn javascript<T: Send + 'static>(
    text: &str,
    language: SourceType,
    options: ParseOptions,
    read: impl FnOnce(&str, &ParserReturn<'_>) -> T + Send + 'static,
) -> Result<T, Unread> {
    within_limits(text, move |text| {
        let allocator = Allocator::default();
        let parsed = Parser::new(&allocator, text, language).with_options(options).parse();
        let mut depth = Depth::default();
        depth.visit_program(&parsed.program);
        depth.check().map(|()| read(text, &parsed))
    })
}

/// The first syntax error of the Python or TypeScript file at `path`, and its offset.
pub(crate) fn syntax_error(path: &str, text: &str) -> Option<(String, usize)> {
    let found = match path.rsplit('.').next()? {
        "py" => python(text, |_, parsed| {
            parsed.err().map(|error| (error.error.to_string(), error.location.start().into()))
        }),
        "ts" => javascript(text, SourceType::ts(), ParseOptions::default(), |_, parsed| {
            let error = parsed.diagnostics.first()?;
            Some((
                error.message.to_string(),
                error.labels.first().map_or(0, |label| label.offset() as usize),
            ))
        }),
        _ => return None,
    };
    found.unwrap_or_else(|Unread(why)| Some((why, 0)))
}

/// Whether two texts of the file at `path` differ in nothing but comments and layout.
pub(crate) fn is_same_program(path: &str, text: &str, other: &str) -> bool {
    if path.ends_with(".sh") {
        return text.replace("\r\n", "\n") == other;
    }
    let other = other.to_owned();
    let options = ParseOptions { preserve_parens: false, ..ParseOptions::default() };
    let same = match path.rsplit('.').next() {
        Some("py") => python(&text.replace("\r\n", "\n"), move |_, parsed| {
            let both = parsed.ok().zip(ruff_python_parser::parse_module(&other).ok());
            both.is_some_and(|(one, other)| {
                one.iter()
                    .map(ComparableStmt::from)
                    .eq(other.suite().iter().map(ComparableStmt::from))
            })
        }),
        Some("ts") => javascript(text, SourceType::ts(), options, move |_, parsed| {
            let allocator = Allocator::default();
            let other =
                Parser::new(&allocator, &other, SourceType::ts()).with_options(options).parse();
            parsed.program.body.content_eq(&other.program.body)
        }),
        _ => Ok(text.lines().eq(other.lines())),
    };
    same.unwrap_or(false)
}

/// Runs `work` on its own thread, which is abandoned if it times out. A parser cannot be interrupted,
/// and oxc backtracks for ever on `a<(b=a<(b=…`.
fn within_limits<T: Send + 'static>(
    text: &str,
    work: impl FnOnce(&str) -> Result<T, Unread> + Send + 'static,
) -> Result<T, Unread> {
    let runaway = || RUNAWAY.lock().unwrap_or_else(PoisonError::into_inner);
    if runaway().as_ref().is_some_and(|reader| !reader.is_finished()) {
        return Err(Unread("an earlier file is taking too long to read".into()));
    }
    let tokens = tokens(text)?;
    let text = text.to_owned();
    let (sender, answer) = mpsc::channel();
    let reader = thread::Builder::new()
        .stack_size(STACK + tokens * STACK_PER_TOKEN)
        .spawn(move || drop(sender.send(work(&text))))
        .map_err(|_| Unread("there is not enough memory to read it".into()))?;
    match answer.recv_timeout(TIME + TIME_PER_TOKEN * tokens as u32) {
        Err(mpsc::RecvTimeoutError::Timeout) => {
            *runaway() = Some(reader);
            Err(Unread("it takes too long to read".into()))
        }
        // Joining frees this thread's stack before the next one is allocated.
        read => reader
            .join()
            .ok()
            .and(read.ok())
            .unwrap_or_else(|| Err(Unread("the parser failed on it".into()))),
    }
}

/// Counts the words and signs of a text, and fails if it exceeds a limit. Those in strings and comments
/// count too, since only a parser can tell them apart.
fn tokens(text: &str) -> Result<usize, Unread> {
    if text.len() as u64 > MAX_BYTES {
        return Err(Unread(format!("it is larger than {} MiB", MAX_BYTES >> 20)));
    }
    let mut count = 0;
    let mut open = 0_usize;
    let mut in_word = false;
    for c in text.chars() {
        let is_letter = c.is_alphanumeric() || c == '_';
        count += usize::from(!(c.is_whitespace() || is_letter && in_word));
        in_word = is_letter;
        match c {
            '(' | '[' | '{' if open == MAX_DEPTH => return Err(Unread::too_deep()),
            '(' | '[' | '{' => open += 1,
            ')' | ']' | '}' => open = open.saturating_sub(1),
            _ => {}
        }
    }
    if count > MAX_TOKENS {
        return Err(Unread(format!("it has more than {MAX_TOKENS} words and signs")));
    }
    Ok(count)
}

/// Measures a tree, which also grows deep without brackets: `a + a + …`.
#[derive(Default)]
struct Depth {
    now: usize,
    most: usize,
}

impl Depth {
    fn enter(&mut self) {
        self.now += 1;
        self.most = self.most.max(self.now);
    }

    fn check(&self) -> Result<(), Unread> {
        if self.most > MAX_DEPTH { Err(Unread::too_deep()) } else { Ok(()) }
    }
}

impl<'a> Visit<'a> for Depth {
    fn enter_node(&mut self, _: AstKind<'a>) {
        self.enter();
    }

    fn leave_node(&mut self, _: AstKind<'a>) {
        self.now -= 1;
    }
}

impl<'a> SourceOrderVisitor<'a> for Depth {
    fn enter_node(&mut self, _: AnyNodeRef<'a>) -> TraversalSignal {
        self.enter();
        TraversalSignal::Traverse
    }

    fn leave_node(&mut self, _: AnyNodeRef<'a>) {
        self.now -= 1;
    }
}
