//! Finds the lines of a hook's code that show what it answers, and which fields it decides on.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ops::Range,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock, Mutex, PoisonError},
};

use hookspan_core::{Effect, EventKind, Handler, Hook, Places};

use super::{line, reach, words::Code};
use crate::{
    command::table::Table,
    evidence::Evidence,
    syntax::{
        code,
        outline::{FieldRead, Outline, Pair},
        program::Language,
        shell::{CLOSE, OPEN},
        target::{Target, target},
    },
};

/// The keys of an answer that hold its decision.
const DECISION_KEYS: [&str; 3] = ["decision", "permissionDecision", "behavior"];
/// Fields by which a variable is known to hold a payload.
const USUAL_FIELDS: [&str; 6] = [
    "session_id",
    "hook_event_name",
    "tool_name",
    "tool_input",
    "transcript_path",
    "stop_hook_active",
];
/// What an expression holds if it reads the payload.
const STDIN: [&str; 2] = ["stdin", "readFileSync(0"];
/// The names under which libraries for hooks offer a refusal.
const REFUSING_CALLS: [&str; 6] = ["deny", "block", "ask", "halt", "prevent", "exit_block"];

/// The most lines of one file that are given as evidence for one thing.
const MOST_IN_A_FILE: usize = 100;

/// What can be read of one hook's code.
pub(crate) struct Signs {
    /// Each script, with the parts of it that the hook uses.
    scripts: Vec<(Arc<Script>, Vec<Range<usize>>)>,
    /// Whether an objection after a call replaces its result.
    objection_hides_result: bool,
    /// The programs and files that it runs and that were not read.
    pub unread: BTreeSet<String>,
    /// Whether its command names several scripts, as a runner and what that runs.
    has_runner: bool,
}

struct Script {
    file: String,
    /// The line of the settings file, for code that stands in the command itself.
    line: Option<u32>,
    text: String,
    outline: Outline,
}

impl Script {
    fn evidence(&self, at: usize) -> Evidence {
        let found = Evidence::at(&self.file, &self.text, at);
        Evidence { line: self.line.or(found.line), ..found }
    }

    /// Whether the owner of `read` is also asked for one of `keys`.
    fn has_sibling(&self, read: &FieldRead, keys: &[&str]) -> bool {
        let mut siblings = self.outline.reads.iter().filter(|other| other.owner == read.owner);
        siblings.any(|other| keys.contains(&other.key.as_str()))
    }

    /// Whether `read` takes a field from the top of the payload: its owner comes from stdin, or has the usual fields.
    fn is_of_payload(&self, read: &FieldRead) -> bool {
        let is_stdin = |code: &str| STDIN.iter().any(|mark| code.contains(mark));
        let assignment = format!("{} =", read.owner);
        let sets_owner = |line: &str| {
            line.split_once(&assignment).is_some_and(|(before, value)| {
                !before.ends_with(|c: char| c.is_alphanumeric() || c == '_') && is_stdin(value)
            })
        };
        read.owner.is_empty()
            || is_stdin(&read.owner)
            || self.has_sibling(read, &USUAL_FIELDS)
            || self.text.lines().any(sets_owner)
    }
}

/// Outlines a file once for each text that it has, since many hooks may share it.
fn script(path: &Path, places: &Places) -> Option<Arc<Script>> {
    static READ: LazyLock<Mutex<HashMap<PathBuf, Arc<Script>>>> = LazyLock::new(Mutex::default);
    let read = || READ.lock().unwrap_or_else(PoisonError::into_inner);
    let file = places.portable(path);
    let text = code::source(path).ok()?;
    if let Some(known) = read().get(path).filter(|known| known.text == text && known.file == file) {
        return Some(Arc::clone(known));
    }
    let language = Language::of_first_line(&text).or(Language::of_suffix(&file));
    let is_plain_script =
        !text.starts_with("#!") && path.extension().is_none() && !text.contains('\0');
    let outline = Outline::read(&text, language.or(is_plain_script.then_some(Language::Posix))?)?;
    let script = Arc::new(Script { file, line: None, text, outline });
    read().insert(path.into(), Arc::clone(&script));
    Some(script)
}

/// The command of `hook`, and the code that it gives to interpreters.
fn inline_code(hook: &Hook) -> Vec<(String, Language)> {
    let Some(parsed) = line::line(hook) else { return Vec::new() };
    let mut all = Vec::new();
    if let Handler::Command { command, args: None } = &hook.handler {
        all.push((command.clone(), Language::Bash));
    }
    for command in &parsed.commands {
        if let Some(Target::Code(word, language)) = target(command) {
            all.push((word.text.replace([OPEN, CLOSE], "_"), language));
        }
    }
    all
}

impl Signs {
    pub(crate) fn read(table: &Table, hook: &Hook, code: &Code, places: &Places) -> Self {
        let mut signs = Self {
            scripts: Vec::new(),
            objection_hides_result: table.running.info.result_words.contains(&"block"),
            unread: code.unread.clone(),
            has_runner: code.has_runner,
        };
        for (text, language) in inline_code(hook) {
            let Some(outline) = Outline::read(&text, language) else { continue };
            let file = hook.origin.file.clone();
            let whole = std::iter::once(0..text.len()).collect();
            signs
                .scripts
                .push((Arc::new(Script { file, line: hook.origin.line, text, outline }), whole));
        }
        let mut read = BTreeMap::new();
        let mut waiting = Vec::from_iter(&code.started);
        let mut seen = BTreeSet::new();
        while let Some(path) = waiting.pop() {
            if !seen.insert(path) {
                continue;
            }
            match script(path, places) {
                Some(script) => drop(read.insert(path.as_path(), script)),
                None => drop(signs.unread.insert(places.portable(path))),
            }
            waiting.extend(code.imports.get(path).into_iter().flatten());
        }
        let files = read
            .iter()
            .map(|(&path, script)| (path, (script.text.as_str(), &script.outline)))
            .collect();
        let reached = reach::reached(code, &files).into_iter();
        signs.scripts.extend(reached.map(|(path, parts)| (Arc::clone(&read[path]), parts)));
        signs
    }

    /// The lines at those offsets that `select` takes from each script and that the hook uses.
    fn find<'a, Offsets: Iterator<Item = usize>>(
        &'a self,
        select: impl Fn(&'a Script) -> Offsets,
    ) -> Vec<Evidence> {
        let mut all = Vec::new();
        for (script, parts) in &self.scripts {
            let used = select(script).filter(|at| parts.iter().any(|part| part.contains(at)));
            all.extend(used.take(MOST_IN_A_FILE).map(|at| script.evidence(at)));
        }
        all
    }

    /// Where one of `keys` is given `value`, or with `None` any value.
    fn pairs(&self, keys: &[&str], value: Option<&str>) -> Vec<Evidence> {
        let fits = |pair: &&Pair| {
            keys.contains(&pair.key.as_str()) && (value.is_none() || pair.value.as_deref() == value)
        };
        self.find(|script| script.outline.pairs.iter().filter(fits).map(|pair| pair.at))
    }

    /// Where the decision is one of `words`. If a decision is computed, such a word counts anywhere in that file.
    fn decisions(&self, words: &[&str]) -> Vec<Evidence> {
        let written = words.iter().flat_map(|word| self.pairs(&DECISION_KEYS, Some(word)));
        let loose = self.find(|Script { outline, .. }| {
            let is_computed = computed_decisions(outline).next().is_some();
            let fitting = outline
                .words
                .iter()
                .filter(move |(word, _)| is_computed && words.contains(&word.as_str()));
            fitting.map(|(_, at)| *at)
        });
        written.chain(loose).collect()
    }

    fn objections(&self) -> Vec<Evidence> {
        let mut all = self.decisions(&["block", "deny"]);
        all.extend(self.find(|Script { outline, .. }| {
            let twos = outline.twos.iter().filter(|_| outline.computes_status);
            outline.exits_with_2.iter().chain(twos).copied()
        }));
        all
    }

    /// The lines that show an answer with `effect` on an event of this `kind`.
    pub(crate) fn of_effect(&self, effect: Effect, kind: EventKind) -> Vec<Evidence> {
        let halts = || self.pairs(&["continue"], Some("false"));
        match effect {
            Effect::Block => self.objections(),
            // `"continue": false` in the same answer ends the turn instead.
            Effect::KeepGoing => {
                let halts = halts();
                let mut objections = self.objections();
                objections.retain(|one| !halts.iter().any(|halt| one.is_beside(halt)));
                objections
            }
            Effect::Ask => self.decisions(&["ask"]),
            Effect::Defer => self.decisions(&["defer"]),
            Effect::Allow => self.decisions(&["allow", "approve"]),
            Effect::Halt if kind == EventKind::PermissionAsked => {
                [self.pairs(&["interrupt"], Some("true")), halts()].concat()
            }
            Effect::Halt => halts(),
            Effect::Rewrite if !kind.follows_tool() => self.pairs(&["updatedInput"], None),
            Effect::Rewrite if self.objection_hides_result => [self.objections(), halts()].concat(),
            Effect::Rewrite => self.pairs(&["updatedToolOutput", "updatedMCPToolOutput"], None),
            Effect::AddContext => {
                let printed = self.find(|script| script.outline.prints.iter().copied());
                [self.pairs(&["additionalContext"], None), printed].concat()
            }
            Effect::SetEnv | Effect::RewriteSystemPrompt => Vec::new(),
        }
    }

    /// Whether the hook may refuse in a way that no line shows.
    pub(crate) fn may_hide_a_refusal(&self) -> bool {
        // A runner only passes on the status of the hook's own script.
        let is_runner = |outline: &Outline| self.has_runner && !outline.foreign_exits.is_empty();
        let mut outlines = self.scripts.iter().map(|(script, _)| &script.outline);
        let computes_status =
            outlines.any(|outline| outline.computes_status && !is_runner(outline));
        let hints = self.find(|Script { outline, .. }| {
            let foreign = outline.foreign_exits.iter().filter(|_| !self.has_runner);
            let twos = outline.twos.iter().filter(move |_| computes_status);
            let computed = computed_decisions(outline).map(|pair| &pair.at);
            let calls =
                outline.calls.iter().filter(|(name, _)| REFUSING_CALLS.contains(&name.as_str()));
            foreign.chain(twos).chain(computed).chain(calls.map(|(_, at)| at)).copied()
        });
        !self.unread.is_empty() || !hints.is_empty()
    }

    /// The lines on which the hook decides on `field`, such as `model` or `tool_response.usage`.
    pub(crate) fn of_field(&self, field: &str) -> Vec<Evidence> {
        let (parents, key) = field.rsplit_once('.').unwrap_or(("", field));
        // Any code may have a `model` or a `usage` of its own.
        let is_telling = key.contains('_') || key.contains(char::is_uppercase);
        let holder = match parents.rsplit('.').next().unwrap_or_default() {
            "transcript" => "message".into(),
            parent => parent.replace('_', ""),
        };
        let fits = |script: &Script, read: &FieldRead| match parents {
            // A program such as `grep` finds a field wherever it is.
            _ if is_telling
                && (parents.is_empty()
                    || read.owner.starts_with('(')
                    || parents.starts_with("transcript")) =>
            {
                true
            }
            "" => script.is_of_payload(read),
            // Each record of a transcript has a message.
            "transcript" if script.has_sibling(read, &["message"]) => true,
            _ => {
                let owner = read.owner.to_lowercase().replace('_', "");
                owner.contains(&holder)
                    || is_telling && ["res", "out"].iter().any(|part| owner.contains(part))
            }
        };
        self.find(|script| {
            let reads = script
                .outline
                .reads
                .iter()
                .filter(move |read| read.key == key && fits(script, read));
            reads.flat_map(|read| read.decisions.iter().copied())
        })
    }
}

/// The decisions that are not written out. A `decision` that holds a `behavior` is only its wrapper.
fn computed_decisions(outline: &Outline) -> impl Iterator<Item = &Pair> {
    let has_behavior = outline.pairs.iter().any(|pair| pair.key == "behavior");
    outline.pairs.iter().filter(move |pair| {
        let is_wrapper = has_behavior && pair.key == "decision";
        DECISION_KEYS.contains(&pair.key.as_str()) && pair.value.is_none() && !is_wrapper
    })
}
