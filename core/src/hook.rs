//! A configured hook: when it runs, what runs, and where it was found.

use std::{collections::BTreeMap, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Fields, Origin, System, json::is_default};

/// One handler or permission rule in a settings file, or one module with all the handlers that it registers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Hook {
    /// The system that it was written for: its home.
    pub system: System,
    /// The event, as its home names it. A module has none: it registers its own when it loads.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub event: Option<String>,
    /// The matcher as written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub matcher: Option<String>,
    /// What runs.
    pub handler: Handler,
    /// How it runs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub options: Options,
    /// Where it was found.
    pub origin: Origin,
    /// The handler's fields that the model has no place for, kept for the way home.
    #[serde(default, skip_serializing_if = "Fields::is_empty")]
    pub extra: Fields,
    /// The same for the group that held the handler.
    #[serde(default, skip_serializing_if = "Fields::is_empty")]
    pub group_extra: Fields,
    /// Whether the bridge of another scope runs it. It then only displaces equal hooks, which its home runs once.
    #[serde(skip)]
    pub runs_elsewhere: bool,
}

impl Hook {
    /// A hook with no event, matcher or options.
    pub fn new(system: System, handler: Handler, origin: Origin) -> Self {
        Self {
            system,
            event: None,
            matcher: None,
            handler,
            options: Options::default(),
            origin,
            extra: Fields::new(),
            group_extra: Fields::new(),
            runs_elsewhere: false,
        }
    }

    /// The module that this hook is, if it is one.
    pub fn module(&self) -> Option<&Module> {
        match &self.handler {
            Handler::TypeScript(module) | Handler::Python(module) => Some(module),
            _ => None,
        }
    }

    /// The permission rule that this hook is, if it is one.
    pub fn rule(&self) -> Option<(RuleList, &str)> {
        match &self.handler {
            Handler::Permission { list, rule } => Some((*list, rule)),
            _ => None,
        }
    }

    /// As [`Hook::module`], to change it.
    pub fn module_mut(&mut self) -> Option<&mut Module> {
        match &mut self.handler {
            Handler::TypeScript(module) | Handler::Python(module) => Some(module),
            _ => None,
        }
    }
}

/// What a hook runs. Variables in it are unexpanded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Handler {
    /// A process.
    Command {
        /// A line for `/bin/sh`, or with `args` the program.
        command: String,
        /// The program's arguments; no shell is involved.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        args: Option<Vec<String>>,
    },
    /// A POST of the payload.
    Http {
        /// Where to.
        url: String,
        /// Request headers. Their values may be secrets.
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
        headers: BTreeMap<String, String>,
        /// The variables that header values may name.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        allowed_env_vars: Vec<String>,
    },
    /// One question to a model, which gets no tools.
    Prompt {
        /// The question.
        prompt: String,
        /// The model to ask.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        model: Option<String>,
    },
    /// A question to a model that may use tools.
    Agent {
        /// The question.
        prompt: String,
        /// The model to ask.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        model: Option<String>,
    },
    /// A call of an MCP tool.
    McpTool {
        /// The configured server's name.
        server: String,
        /// The tool's name.
        tool: String,
        /// Its arguments, whose strings may name payload fields.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        input: Option<Value>,
    },
    /// An Aru plugin.
    Python(Module),
    /// An omp module.
    #[serde(rename = "typescript")]
    TypeScript(Module),
    /// A permission rule. Nothing is started: hookspan tests it against each call.
    Permission {
        /// What happens to a call that matches.
        list: RuleList,
        /// The rule as written, such as `Read(.env)`.
        rule: String,
    },
}

/// The lists of permission rules that hookspan carries. A rule that allows would loosen the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RuleList {
    /// The call is refused.
    Deny,
    /// The user is asked first.
    Ask,
}

impl RuleList {
    /// The name in settings and reports.
    pub const fn name(self) -> &'static str {
        match self {
            RuleList::Deny => "deny",
            RuleList::Ask => "ask",
        }
    }
}

/// A [`Handler`] without its fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants are those of `Handler`")]
pub enum HandlerKind {
    Command,
    Http,
    Prompt,
    Agent,
    McpTool,
    Python,
    TypeScript,
    Permission,
}

impl Handler {
    /// Which kind of handler this is.
    pub const fn kind(&self) -> HandlerKind {
        match self {
            Handler::Command { .. } => HandlerKind::Command,
            Handler::Http { .. } => HandlerKind::Http,
            Handler::Prompt { .. } => HandlerKind::Prompt,
            Handler::Agent { .. } => HandlerKind::Agent,
            Handler::McpTool { .. } => HandlerKind::McpTool,
            Handler::Python(_) => HandlerKind::Python,
            Handler::TypeScript(_) => HandlerKind::TypeScript,
            Handler::Permission { .. } => HandlerKind::Permission,
        }
    }

    /// What runs, for a person to read. It holds no header, password or query string.
    pub fn summary(&self) -> String {
        match self {
            Handler::Command { command, args: None } => command.clone(),
            Handler::Command { command, args: Some(args) } => {
                format!("{command} {}", args.join(" "))
            }
            Handler::Http { url, .. } => format!("POST {}", without_secrets(url)),
            Handler::Prompt { prompt, .. } => format!("prompt: {prompt}"),
            Handler::Agent { prompt, .. } => format!("agent: {prompt}"),
            Handler::McpTool { server, tool, .. } => format!("mcp: {server} {tool}"),
            Handler::Python(module) | Handler::TypeScript(module) => module.path.clone(),
            Handler::Permission { list, rule } => format!("{} {rule}", list.name()),
        }
    }

    /// A short name: that of its script, or else of its program or its kind. It holds no other
    /// argument, since that may be a secret.
    pub fn name(&self) -> String {
        const SCRIPTS: [&str; 10] =
            ["sh", "bash", "py", "js", "mjs", "cjs", "ts", "mts", "rb", "pl"];
        let summary = self.summary();
        let words = summary.split_whitespace().map(|word| word.trim_matches(['"', '\'', ';']));
        let is_script = |word: &&str| {
            let name = word.rsplit('/').next().unwrap_or(word);
            !word.contains("://")
                && !word.starts_with('-')
                && !name.contains([':', '=', '(', ')', ','])
                && name.rsplit_once('.').is_some_and(|(_, end)| SCRIPTS.contains(&end))
                && word.split_once('=').is_none_or(|(before, _)| before.contains('$'))
        };
        let path = match self {
            Handler::Command { .. } => {
                let program = words.clone().next().filter(|word| !word.contains('='));
                // A runner that many hooks share comes first, and is given the hook's own script.
                let from_first = words.skip_while(|word| !is_script(word));
                let own =
                    from_first.take_while(|word| !word.starts_with(['-', '|', '&', '>', '<']));
                own.filter(is_script).last().or(program).unwrap_or("command")
            }
            Handler::Http { .. } => "http",
            Handler::Prompt { .. } => "prompt",
            Handler::Agent { .. } => "agent",
            Handler::Permission { list: RuleList::Deny, .. } => "deny-rule",
            Handler::Permission { list: RuleList::Ask, .. } => "ask-rule",
            _ => &summary,
        };
        path.rsplit('/').next().unwrap_or(path).into()
    }
}

fn without_secrets(url: &str) -> String {
    let url = url.split(['?', '#']).next().unwrap_or(url);
    let Some((scheme, rest)) = url.split_once("://") else { return url.into() };
    let authority = rest.split('/').next().unwrap_or(rest);
    format!("{scheme}://{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
}

/// A file of code that registers its own handlers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Module {
    /// The file, as a [portable path](crate::Places::resolve); or with `by_name`, a name to import.
    pub path: String,
    /// Whether `path` names an installed module instead of a file.
    #[serde(default, skip_serializing_if = "is_default")]
    pub by_name: bool,
    /// What its entry point is given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub options: Option<Value>,
    /// Whether spellings and events work that its home's manual promises and its home lacks.
    #[serde(default, skip_serializing_if = "is_default")]
    pub as_documented: bool,
}

impl Module {
    /// The module in a file.
    pub fn new(path: impl Into<String>) -> Self {
        Self { path: path.into(), ..Self::default() }
    }
}

/// How a handler runs. What is absent was not written, and follows the event's policy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Options {
    /// A permission rule that the call must match.
    #[serde(rename = "if", skip_serializing_if = "Option::is_none")]
    pub condition: Option<String>,
    /// Seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<serde_json::Number>,
    /// What the handler's own failure means.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_failure: Option<OnFailure>,
    /// Whether the agent goes on without waiting.
    #[serde(rename = "async", skip_serializing_if = "Option::is_none")]
    pub background: Option<bool>,
    /// As `async`, and an objection starts a new turn.
    #[serde(rename = "async_rewake", skip_serializing_if = "Option::is_none")]
    pub rewake: Option<bool>,
    /// Shown to the user while the handler runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status_message: Option<String>,
}

impl Options {
    /// The time limit, if one is written and is a span of time.
    pub fn time_limit(&self) -> Option<Duration> {
        Duration::try_from_secs_f64(self.timeout.as_ref()?.as_f64()?).ok()
    }

    /// Whether the agent goes on without the handler's answer.
    pub fn in_background(&self) -> bool {
        self.background == Some(true) || self.rewake == Some(true)
    }
}

/// What a handler's own failure means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OnFailure {
    /// The action goes ahead.
    Continue,
    /// The action is blocked.
    Block,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Scope;

    #[test]
    fn a_summary_holds_no_password_or_query() {
        assert_eq!(without_secrets("https://u:pw@h.example/a@b?key=1"), "https://h.example/a@b");
        assert_eq!(without_secrets("http://localhost:80/x"), "http://localhost:80/x");
    }

    fn hook(handler: Value) -> Hook {
        let handler = serde_json::from_value(handler).unwrap();
        Hook::new(System::Omp, handler, Origin::new(Scope::User, "f"))
    }

    #[test]
    fn a_summary_says_what_runs() {
        for (handler, summary) in [
            (json!({"type": "command", "command": "echo", "args": ["a", "b"]}), "echo a b"),
            (
                json!({"type": "http", "url": "http://h/?k", "headers": {"A": "b"}}),
                "POST http://h/",
            ),
            (json!({"type": "python", "path": "a.py"}), "a.py"),
        ] {
            assert_eq!(hook(handler).handler.summary(), summary);
        }
    }

    #[test]
    fn a_hook_is_named_by_its_own_script() {
        for (command, name) in [
            (r#"node "${ROOT:-.}/hooks/a.js""#, "a.js"),
            ("node $ROOT/run.cjs pre:x $ROOT/a.mjs strict", "a.mjs"),
            (r#"node -e "require(root + '/b.js')" node a.js"#, "a.js"),
            ("python3 a.py --config b.js", "a.py"),
            ("KEY=secret.sh curl https://h/x.sh", "command"),
            ("npm run lint", "npm"),
        ] {
            assert_eq!(hook(json!({"type": "command", "command": command})).handler.name(), name);
        }
    }

    #[test]
    fn only_a_file_of_code_is_a_module() {
        for (handler, mut module) in [
            (json!({"type": "python", "path": "a"}), Some(Module::new("a"))),
            (json!({"type": "typescript", "path": "a"}), Some(Module::new("a"))),
            (json!({"type": "command", "command": "a"}), None),
        ] {
            let mut hook = hook(handler);
            assert_eq!(hook.module(), module.as_ref());
            assert_eq!(hook.module_mut(), module.as_mut());
        }
    }

    #[test]
    fn a_time_limit_is_a_span_of_seconds() {
        let limit = |options| serde_json::from_value::<Options>(options).unwrap().time_limit();
        assert_eq!(limit(json!({"timeout": 1.5})), Some(Duration::from_millis(1500)));
        assert_eq!((limit(json!({"timeout": -1})), limit(json!({}))), (None, None));
    }

    #[test]
    fn either_way_to_say_async_puts_a_hook_in_the_background() {
        let goes_on = |options| serde_json::from_value::<Options>(options).unwrap().in_background();
        assert!(goes_on(json!({"async": true})) && goes_on(json!({"async_rewake": true})));
        assert!(!goes_on(json!({})) && !goes_on(json!({"async": false, "async_rewake": false})));
    }

    #[test]
    fn an_origin_is_shown_with_its_line_if_it_has_one() {
        let origin = Origin::new(Scope::User, "f");
        assert_eq!(origin.to_string(), "f");
        assert_eq!(Origin { line: Some(3), ..origin }.to_string(), "f:3");
    }

    #[test]
    fn only_what_is_set_is_stored() {
        let module = Module { by_name: true, ..Module::new("a") };
        assert_eq!(json!(module), json!({"path": "a", "by_name": true}));
    }
}
