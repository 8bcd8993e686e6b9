//! Finds the lines of a hook's code that show what it answers, and which fields it decides on.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
    sync::{Arc, LazyLock, Mutex, PoisonError},
};

use hookspan_core::{Effect, EventKind, Handler, Hook, Places};

use super::{line, words::Code};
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
/// The names under which libraries for hooks offer a refusal.
const REFUSING_CALLS: [&str; 6] = ["deny", "block", "ask", "halt", "prevent", "exit_block"];

/// What can be read of one hook's code.
pub(crate) struct Signs {
    scripts: Vec<Arc<Script>>,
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

    /// Whether `read` takes a field from the top of the payload, judging by what else its owner is asked for.
    fn is_of_payload(&self, read: &FieldRead) -> bool {
        let mut siblings = self.outline.reads.iter().filter(|other| other.owner == read.owner);
        read.owner.is_empty() || siblings.any(|other| USUAL_FIELDS.contains(&other.key.as_str()))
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
            has_runner: code.named_files > 1,
        };
        for (text, language) in inline_code(hook) {
            let Some(outline) = Outline::read(&text, language) else { continue };
            let file = hook.origin.file.clone();
            signs.scripts.push(Arc::new(Script { file, line: hook.origin.line, text, outline }));
        }
        for path in &code.files {
            match script(path, places) {
                Some(script) => signs.scripts.push(script),
                None => drop(signs.unread.insert(places.portable(path))),
            }
        }
        signs
    }

    /// The lines at the offsets that `select` takes from each outline.
    fn find<'a, Offsets: Iterator<Item = usize>>(
        &'a self,
        select: impl Fn(&'a Outline) -> Offsets,
    ) -> Vec<Evidence> {
        let of = |script: &'a Arc<Script>| select(&script.outline).map(|at| script.evidence(at));
        self.scripts.iter().flat_map(of).collect()
    }

    fn any(&self, test: impl Fn(&Outline) -> bool) -> bool {
        self.scripts.iter().any(|script| test(&script.outline))
    }

    /// Where one of `keys` is given `value`, or with `None` any value.
    fn pairs(&self, keys: &[&str], value: Option<&str>) -> Vec<Evidence> {
        let fits = |pair: &&Pair| {
            keys.contains(&pair.key.as_str()) && (value.is_none() || pair.value.as_deref() == value)
        };
        self.find(|outline| outline.pairs.iter().filter(fits).map(|pair| pair.at))
    }

    /// Where the decision is one of `words`. If a decision is computed, such a word counts anywhere in that file.
    fn decisions(&self, words: &[&str]) -> Vec<Evidence> {
        let written = words.iter().flat_map(|word| self.pairs(&DECISION_KEYS, Some(word)));
        let loose = self.find(|outline| {
            let is_computed = outline.pairs.iter().any(computes_decision);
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
        all.extend(self.find(|outline| outline.exits_with_2.iter().copied()));
        if self.any(|outline| outline.computes_status) {
            all.extend(self.find(|outline| outline.twos.iter().copied()));
        }
        all
    }

    /// The lines that show an answer with `effect` on an event of this `kind`.
    pub(crate) fn of_effect(&self, effect: Effect, kind: EventKind) -> Vec<Evidence> {
        let halts = || self.pairs(&["continue"], Some("false"));
        match effect {
            Effect::Block | Effect::KeepGoing => self.objections(),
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
                let printed = self.find(|outline| outline.prints.iter().copied());
                [self.pairs(&["additionalContext"], None), printed].concat()
            }
            Effect::SetEnv | Effect::RewriteSystemPrompt => Vec::new(),
        }
    }

    /// Whether the hook may refuse in a way that no line shows.
    pub(crate) fn may_hide_a_refusal(&self) -> bool {
        !self.unread.is_empty()
            || !self.has_runner && self.any(|outline| outline.has_foreign_status)
            || self.any(|outline| outline.pairs.iter().any(computes_decision))
            || self.any(|outline| {
                outline.calls.iter().any(|name| REFUSING_CALLS.contains(&name.as_str()))
            })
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
            _ if is_telling => true,
            "" => script.is_of_payload(read),
            _ => read.owner.to_lowercase().replace('_', "").contains(&holder),
        };
        let mut all = Vec::new();
        for script in &self.scripts {
            let reads =
                script.outline.reads.iter().filter(|read| read.key == key && fits(script, read));
            all.extend(reads.flat_map(|read| &read.decisions).map(|&at| script.evidence(at)));
        }
        all
    }
}

fn computes_decision(pair: &Pair) -> bool {
    DECISION_KEYS.contains(&pair.key.as_str()) && pair.value.is_none()
}
