//! Reads and writes a hook's JSON answer, with one map of keys for both directions.

use hookspan_core::Decision;
use serde_json::{Value, json};

/// What a hook says, in terms that are the same for every agent.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct HookAnswer {
    pub decision: Decision,
    pub reason: Option<String>,
    pub input: Option<Value>,
    pub result: Option<Value>,
    pub prompt: Option<String>,
    pub context: Option<String>,
    pub notice: Option<String>,
    /// Why the turn is to end; it may be empty.
    pub halt: Option<String>,
}

/// Where each part of an answer stands on one event, as JSON pointers. `None` is a part that it lacks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Keys {
    pub decision: Option<&'static str>,
    /// The word for each decision that the event takes.
    pub words: &'static [(Decision, &'static str)],
    pub reason: Option<&'static str>,
    pub input: Option<&'static str>,
    /// The word that must stand as the decision beside a new input, and that decides nothing.
    pub beside_input: Option<&'static str>,
    pub result: Option<&'static str>,
    pub context: Option<&'static str>,
    pub notice: Option<&'static str>,
    /// The flag that is `false` to end the turn, and the reason.
    pub halt: Option<(&'static str, &'static str)>,
    /// The object that must name its event, and the key for that.
    pub nested: Option<(&'static str, &'static str)>,
    /// A new text for the prompt.
    pub prompt: Option<&'static str>,
    /// Whether a notice is a line of progress before the answer. Both are then written as a list.
    pub has_progress: bool,
}

/// What a value in an answer must be.
#[derive(Clone, Debug)]
pub(crate) enum Type {
    Any,
    Flag,
    Text,
    Object,
    OneOf(Vec<&'static str>),
}

impl Type {
    /// What `value` should have been, if it is not of this type.
    pub(crate) fn wanted_for(&self, value: &Value) -> Option<String> {
        match self {
            Type::Flag if !value.is_boolean() => Some("true or false".into()),
            Type::Text if !value.is_string() => Some("a string".into()),
            Type::Object if !value.is_object() => Some("an object".into()),
            Type::OneOf(words) if !words.iter().any(|word| value == word) => {
                Some(words.join(" or "))
            }
            _ => None,
        }
    }
}

/// The keys that most agents use.
impl Keys {
    /// A message for the user, and the end of the turn.
    pub(crate) const PLAIN: Self = Self {
        decision: None,
        words: &[],
        reason: None,
        input: None,
        beside_input: None,
        result: None,
        context: None,
        notice: Some("/systemMessage"),
        halt: Some(("/continue", "/stopReason")),
        nested: Some(("hookSpecificOutput", "hookEventName")),
        prompt: None,
        has_progress: false,
    };
    pub(crate) const CONTEXT: Self =
        Self { context: Some("/hookSpecificOutput/additionalContext"), ..Self::PLAIN };
    pub(crate) const BLOCK: Self = Self {
        decision: Some("/decision"),
        words: &[(Decision::Deny, "block")],
        reason: Some("/reason"),
        ..Self::PLAIN
    };
    pub(crate) const BLOCK_AND_CONTEXT: Self =
        Self { context: Self::CONTEXT.context, ..Self::BLOCK };
    pub(crate) const CALL: Self = Self {
        decision: Some("/hookSpecificOutput/permissionDecision"),
        words: &[
            (Decision::Allow, "allow"),
            (Decision::Deny, "deny"),
            (Decision::Ask, "ask"),
            (Decision::Defer, "defer"),
        ],
        reason: Some("/hookSpecificOutput/permissionDecisionReason"),
        input: Some("/hookSpecificOutput/updatedInput"),
        ..Self::CONTEXT
    };
    pub(crate) const PERMISSION: Self = Self {
        decision: Some("/hookSpecificOutput/decision/behavior"),
        words: &[(Decision::Allow, "allow"), (Decision::Deny, "deny")],
        reason: Some("/hookSpecificOutput/decision/message"),
        input: Some("/hookSpecificOutput/decision/updatedInput"),
        ..Self::PLAIN
    };
}

/// What is printed for an answer. A list is several lines, and null is none.
pub(crate) fn printed(answer: &Value) -> String {
    let lines = answer.as_array().map_or(std::slice::from_ref(answer), Vec::as_slice);
    lines.iter().filter(|line| !line.is_null()).map(|line| format!("{line}\n")).collect()
}

impl Keys {
    pub(crate) fn word(&self, decision: Decision) -> Option<&'static str> {
        self.words.iter().find(|(meant, _)| *meant == decision).map(|(_, word)| *word)
    }

    /// The parts of `json` that the event has. Null and the empty text count as absent.
    pub(crate) fn read(&self, json: &Value) -> HookAnswer {
        let value = |key: Option<&str>| json.pointer(key?).filter(|value| !value.is_null());
        let text = |key| value(key)?.as_str().filter(|text| !text.is_empty()).map(String::from);
        let said =
            self.words.iter().find(|(_, word)| value(self.decision).is_some_and(|is| is == word));
        let halt = self.halt.filter(|(flag, _)| json.pointer(flag) == Some(&Value::Bool(false)));
        HookAnswer {
            decision: said.map_or(Decision::None, |(decision, _)| *decision),
            reason: text(self.reason),
            input: value(self.input).cloned(),
            result: value(self.result).cloned(),
            prompt: text(self.prompt),
            context: text(self.context),
            notice: text(self.notice),
            halt: halt.map(|(_, why)| text(Some(why)).unwrap_or_default()),
        }
    }

    /// The JSON for the parts of `answer` that `event` has, or null if there are none.
    pub(crate) fn write(&self, event: &str, answer: HookAnswer) -> Value {
        let beside_input = self.beside_input.filter(|_| answer.input.is_some());
        let (flag, why) = self.halt.unzip();
        let progress = answer.notice.clone().filter(|_| self.has_progress);
        let parts = [
            (self.decision, self.word(answer.decision).or(beside_input).map(Value::from)),
            (self.reason, answer.reason.map(Value::from)),
            (self.input, answer.input),
            (self.result, answer.result),
            (self.prompt, answer.prompt.map(Value::from)),
            (self.context, answer.context.map(Value::from)),
            (self.notice, answer.notice.map(Value::from)),
            (flag, answer.halt.as_ref().map(|_| false.into())),
            (why, answer.halt.map(Value::from)),
        ];
        let mut json = Value::Null;
        for (pointer, value) in parts.into_iter().filter_map(|(key, value)| key.zip(value)) {
            let keys = pointer.split('/').skip(1);
            if let Some((object, key)) = self.nested
                && keys.clone().next() == Some(object)
            {
                json[object][key] = json!(event);
            }
            *keys.fold(&mut json, |parent, key| &mut parent[key]) = value;
        }
        let Some(notice) = progress else { return json };
        let lines = [json!({"type": "progress", "message": notice}), json];
        lines.into_iter().filter(|line| !line.is_null()).collect()
    }

    /// The type that each key takes.
    pub(crate) fn types(&self) -> Vec<(&'static str, Type)> {
        let words = self.words.iter().map(|(_, word)| *word).chain(self.beside_input).collect();
        let (flag, why) = self.halt.unzip();
        let all = [
            (self.decision, Type::OneOf(words)),
            (self.reason, Type::Text),
            (self.input, Type::Object),
            (self.result, Type::Any),
            (self.context, Type::Text),
            (self.notice, Type::Text),
            (flag, Type::Flag),
            (why, Type::Text),
        ];
        all.into_iter().filter_map(|(key, wanted)| Some((key?, wanted))).collect()
    }
}
