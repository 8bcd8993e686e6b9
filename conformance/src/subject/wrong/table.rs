//! Lists the deliberate faults, each under the cases that must catch it.

use std::fs;
use std::path::Path;

use hookspan_core::adapter::{Job, Launch};
use hookspan_core::{Decision, EventKind, Matcher, Order, Outcome, OwnerKind, Policy, Tie};
use serde_json::{Number, Value, json};

use super::mutation::Mutation::{
    self, Combined, Condition, Exit, Hook, Hooks, Ignores, Misreads, Payload, Subject, Withholds,
};

/// An engine with one fault.
pub(super) struct Wrong {
    /// The group of cases, or the one case, that must catch it.
    pub(super) cases: &'static str,
    pub(super) name: &'static str,
    pub(super) mutations: &'static [Mutation],
}

macro_rules! wrong {
    ($($cases:literal { $($name:literal: $($mutation:expr),+;)* })*) => {
        &[$($(Wrong { cases: $cases, name: $name, mutations: &[$($mutation),+] },)*)*]
    };
}

const CLAUDE: &str = "PreToolUse";
const CODEX: &str = "PreToolUse";
const AFTER: &str = "PostToolUse";
const OMP: &str = "tool_call";
const ARU: &str = "tool.execute.before";
/// A word that means nothing to any agent.
const UNKNOWN: &str = "unknown";

pub(super) static WRONG: &[Wrong] = wrong! {
    "claude/exit-codes" {
        "exit 1 blocks the call": Exit(|code, _, _| exchange(code, 1, 2));
        "exit 2 never blocks the call": Exit(|code, _, _| exchange(code, 2, 1));
        "statuses above 2 block": Exit(|code, _, _| *code = code.map(|code| code.min(2)));
        "a killed hook blocks": Exit(|code, _, _| *code = code.or(Some(2)));
        "the reason is stdout not stderr": Exit(|code, stdout, stderr| if *code == Some(2) {
            stderr.clone_from(stdout);
        });
        "no answer holds with exit 1": Exit(|code, stdout, _| if *code == Some(1) { stdout.clear() });
        "exit 2 on stop never continues": Mutation::Outcome("Stop", |outcome| outcome.keep_going = None);
        "exit 2 after a tool is not feedback": Mutation::Outcome("PostToolUse", |outcome| outcome.context.clear());
        "the turn ends after a block": Mutation::Outcome(CLAUDE, |outcome| if blocks(outcome) {
            outcome.halt = outcome.reason.clone();
        });
    }
    "claude/first-block" {
        "no later handler runs after a block": Mutation::Policy(CLAUDE, |policy| {
            policy.order = Order::InOrder;
            policy.block_ends = true;
        });
        "handlers do not start together": Mutation::Policy(CLAUDE, |policy| policy.order = Order::InOrder);
        "a block never waits for slower hooks": Mutation::Policy(CLAUDE, |policy| policy.block_ends = true);
        "the reason of the first hook wins": Mutation::Policy(CLAUDE, |policy| policy.tie = Tie::First);
        "the same command runs twice": Mutation::Policy(CLAUDE, |policy| policy.merges_duplicates = false);
        "ask never outranks allow": Mutation::Outcome(CLAUDE, |outcome| if outcome.decision == Decision::Ask {
            outcome.decision = Decision::None;
        });
        "only the last handler runs": Hooks(|hooks| drop(hooks.drain(..hooks.len().saturating_sub(1))));
    }
    "claude/chaining" {
        "the second hook sees the rewritten input":
            Mutation::Policy(CLAUDE, |policy| (policy.order, policy.chains) = (Order::InOrder, true)),
            Payload(CLAUDE, |payload, input| show(payload, "tool_input", input));
        "no rewrite changes the command": Mutation::Outcome(CLAUDE, |outcome| outcome.rewrites.input = None);
        "a rewrite grants permission": Mutation::Outcome(CLAUDE, |outcome| if outcome.rewrites.input.is_some() {
            outcome.decision = outcome.decision.max(Decision::Allow);
        });
        "contexts never accumulate": Combined(|_, outcome| outcome.context.truncate(1));
    }
    "claude/matchers" {
        "a regex is anchored, never unanchored": Mutation::Matcher(|written| {
            if is_regex(written) { format!("^(?:{written})$") } else { written.into() }
        });
        "names are not case sensitive": Mutation::Matcher(str::to_lowercase), Subject(str::to_lowercase);
        "list items are regexes, not exact": Mutation::Matcher(|written| {
            if Matcher::new(Some(written)).names().is_some() { format!("(?:{written})") } else { written.into() }
        });
        "no comma separates names": Mutation::Matcher(|written| written.replace(',', "-"));
        "an invalid regex matches everything": Mutation::Matcher(|written| {
            if Matcher::new(Some(written)).error().is_some() { "*".into() } else { written.into() }
        });
        "a star in a name is a glob": Mutation::Matcher(|written| written.replace(".*", "*").replace('*', ".*"));
        "a name matches not that tool alone": Hook(|hook| hook.matcher = None);
    }
    "claude/timeouts" {
        "a timeout is in milliseconds": Hook(|hook| {
            let seconds = hook.options.timeout.as_ref().and_then(Number::as_f64);
            hook.options.timeout = seconds.and_then(|seconds| Number::from_f64(seconds / 1000.0));
        });
        "a timed out guard does block": Mutation::Policy(CLAUDE, |policy| policy.failure_blocks = true);
    }
    "claude/output" {
        "silence grants permission": Combined(|event, outcome| if event.kind == EventKind::BeforeTool {
            outcome.decision = outcome.decision.max(Decision::Allow);
        });
        "continue false is ignored": Combined(|_, outcome| outcome.halt = None);
    }
    "claude/loading" {
        "user and local files never add up": Hooks(|hooks| hooks.retain(|hook| hook.origin.scope == hookspan_core::Scope::Project));
    }
    "codex/exit-codes" {
        "exit 1 blocks the call": Exit(|code, _, _| exchange(code, 1, 2));
        "exit 2 never blocks the call": Exit(|code, _, _| exchange(code, 2, 1));
        "a silent exit 2 does block": Exit(|code, _, stderr| if *code == Some(2) && stderr.is_empty() {
            stderr.push_str(UNKNOWN);
        });
        "a deny with exit 1 is not dropped": Exit(|code, _, _| exchange(code, 1, 0));
        "a missing program does block": Mutation::Policy(CODEX, |policy| policy.failure_blocks = true);
        "on failure never blocks the call": Misreads("onFailure", UNKNOWN);
        "exit 2 never keeps the turn going": Mutation::Outcome("Stop", |outcome| outcome.keep_going = None);
    }
    "codex/first-block" {
        "equal handlers never run twice": Mutation::Policy(CODEX, |policy| policy.merges_duplicates = true);
        "the last written reason is shown": Mutation::Policy(CODEX, |policy| policy.tie = Tie::Last);
        "only the first of the hooks still runs": Hooks(|hooks| hooks.truncate(1));
    }
    "codex/chaining" {
        "no command is rewritten": Mutation::Outcome(CODEX, |outcome| outcome.rewrites.input = None);
        "context is in reverse order": Combined(|_, outcome| outcome.context.reverse());
    }
    "codex/matchers" {
        "a comma does separate": Mutation::Matcher(|written| written.replace(", ", "|").replace(',', "|"));
        "names are not exact": Mutation::Matcher(str::to_lowercase), Subject(str::to_lowercase);
        "a regex is anchored": Mutation::Matcher(|written| {
            if is_regex(written) { format!("^(?:{written})$") } else { written.into() }
        });
    }
    "codex/output" {
        "ask never lets the call run": Exit(|_, stdout, _| *stdout = stdout.replace("\"ask\"", "\"deny\""));
        "continue false never drops the prompt": Exit(|_, stdout, _| *stdout = stdout.replace("false", "true"));
        "no context around a call": Mutation::Outcome(CODEX, |outcome| outcome.context.clear());
    }
    "codex/loading" {
        "user and project never add up": Hooks(|hooks| hooks.retain(|hook| hook.origin.scope == hookspan_core::Scope::Project));
        "config toml has no hooks": Hooks(|hooks| hooks.retain(|hook| !hook.origin.file.ends_with(".toml")));
    }
    "codex/payloads" {
        "a command call has a foreign name": Payload(CODEX, |payload, _| payload["tool_name"] = json!("exec_command"));
        "no last message": Payload("Stop", |payload, _| payload["last_assistant_message"] = Value::Null);
    }
    "codex/lifecycle" {
        "a timeout does block": Mutation::Policy(CODEX, |policy| policy.failure_blocks = true);
        "no compaction is cancelled": Hooks(|hooks| hooks.retain(|hook| hook.event.as_deref() != Some("PreCompact")));
    }
    "omp/exit-codes" {
        "a throw never blocks": Mutation::Policy(OMP, |policy| policy.failure_blocks = false);
        "a prompt handler throw fails closed": Mutation::Policy("before_agent_start", |policy| policy.failure_blocks = true);
        "no timeout blocks": Mutation::Outcome(OMP, |outcome| drop(outcome.failure.take_if(|how| how.contains("timed out"))));
    }
    "omp/first-block" {
        "the last module gives the reason": Mutation::Policy(OMP, last_block_wins);
        "no block skips later handlers": Mutation::Policy(OMP, |policy| policy.block_ends = false);
        "the first module runs last": Hooks(|hooks| hooks.reverse());
    }
    "omp/chaining" {
        "results never chain": Mutation::Policy("tool_result", |policy| policy.chains = false);
        "contexts never chain": Mutation::Policy("context", |policy| policy.chains = false);
        "returned input is not hidden from later handlers": Payload(OMP, |payload, input| show(payload, "input", input));
    }
    "omp/matchers" {
        "a guard gets a foreign tool name": Payload(OMP, |payload, _| capitalise(&mut payload["toolName"]));
        "no module in the post folder can block": Hooks(|hooks| hooks.retain(|hook| !hook.origin.file.contains("/post/")));
    }
    "aru/exit-codes" {
        "a key error fails closed": Mutation::Policy(ARU, |policy| policy.failure_blocks = true);
        "no permission error blocks": Mutation::Outcome(ARU, |outcome| outcome.decision = Decision::None);
    }
    "aru/first-block" {
        "the first plugin runs last": Hooks(|hooks| hooks.reverse());
        "an exception does end the chain": Mutation::Outcome(ARU, |outcome| if outcome.failure.is_some() {
            outcome.keep_going = Some(hookspan_core::KeepGoing { message: String::new(), cap: None });
        });
    }
    "aru/chaining" {
        "changed args never chain": Mutation::Policy(ARU, |policy| policy.chains = false);
        "results never chain": Mutation::Policy("tool.execute.after", |policy| policy.chains = false);
    }
    "aru/matchers" {
        "a guard gets a foreign tool name": Payload(ARU, |payload, _| capitalise(&mut payload["data"]["tool_name"]));
    }

    // Places from which hooks load.
    "claude/places/skill-guard-starts-with-the-skill" {
        "a skill has no hooks": Hooks(|hooks| hooks.retain(|hook| owner(hook) != Some(OwnerKind::Skill)));
        "a skill's hooks run from the start": Hook(|hook| hook.origin.owner = None);
    }
    "claude/places/command-guard-starts-with-the-command" {
        "a command has no hooks": Hooks(|hooks| hooks.retain(|hook| owner(hook) != Some(OwnerKind::Command)));
    }
    "claude/places/agent-guard-holds-inside-the-agent" {
        "an agent has no hooks": Hooks(|hooks| hooks.retain(|hook| owner(hook) != Some(OwnerKind::Agent)));
    }
    "claude/places/marketplace-entry-guards" {
        "a marketplace's entry has no hooks": Misreads("entryDeclarations", UNKNOWN);
    }
    "claude/places/local-marketplace-needs-no-install" {
        "only an installed plugin runs": Misreads("extraKnownMarketplaces", UNKNOWN);
    }
    "claude/places/config-dir-names-the-profile" {
        "the user's folder never moves": Ignores("CLAUDE_CONFIG_DIR");
    }
    "claude/places/managed-hooks-add-up" {
        "managed settings are not read": Ignores("HOOKSPAN_CLAUDE_MANAGED_DIR");
    }
    "claude/places/managed-only-stops-the-others" {
        "managed settings stop no other hook": Misreads("allowManagedHooksOnly", UNKNOWN);
    }
    "claude/places/managed-switch-stops-every-hook" {
        "managed settings cannot switch hooks off": Misreads("disableAllHooks", UNKNOWN);
    }
    "claude/output/deny-rule-outranks-allow" {
        "deny rules are left behind": Misreads("\"deny\"", "\"unknown\"");
    }
    "omp/places/both-settings-json-lists-load" {
        "settings.json lists no modules": Misreads("\"extensions\"", "\"unknown\"");
    }
    "omp/places/config-yaml-lists-a-module" {
        "config.yaml lists no modules": Misreads("extensions:", "unknown:");
    }
    "omp/places/profile-has-its-own-hooks" {
        "there are no profiles": Ignores("OMP_PROFILE");
    }

    // What a hook sees.
    "claude/handlers/if-looks-through-wrappers" {
        "a rule sees only the first program": Condition(|rule, input| {
            rule.starts_with(&format!("Bash({}", text(&input["command"]).split(' ').next().unwrap()))
        });
    }
    "claude/handlers/if-ignores-case-and-follows-links" {
        "a path rule minds the case": Condition(|_, input| {
            !text(&input["file_path"]).rsplit('/').next().unwrap().contains(char::is_uppercase)
        });
        "a path rule follows no link": Condition(|_, input| {
            !Path::new(text(&input["file_path"])).ancestors().take(2).any(Path::is_symlink)
        });
    }
    "claude/doors/read-of-a-file-that-omp-finds-by-name" {
        "a guard is shown the bare name": Payload(CLAUDE, |payload, _| drop_folders(&mut payload["tool_input"]["file_path"]));
    }
    "claude/doors/edit-of-an-oddly-spelled-file" {
        "a colon ends a file's name": Payload(CLAUDE, |payload, _| {
            change(&mut payload["tool_input"]["file_path"], |path| path.split(':').next().unwrap().into());
        });
    }
    "claude/doors/edit-of-a-file-in-brackets" {
        "brackets are not part of a file's name": Payload(CLAUDE, |payload, _| {
            change(&mut payload["tool_input"]["file_path"], |path| path.replace(['[', ']'], ""));
        });
    }
    "omp/payloads/cd-does-not-move-paths" {
        "a path is shown from its own folder": Payload(OMP, |payload, _| drop_folders(&mut payload["input"]["path"]));
    }
    "aru/payloads/cd-does-not-move-paths" {
        "a path is shown from its own folder": Payload(ARU, |payload, _| drop_folders(&mut payload["data"]["args"]["file_path"]));
    }
    "claude/payloads/changes-come-with-their-diff" {
        "the diff is empty": Payload(AFTER, |payload, _| payload["tool_response"]["structuredPatch"] = json!([]));
    }
    "claude/payloads/duration-is-that-of-the-call" {
        "every call takes no time": Payload(AFTER, |payload, _| payload["duration_ms"] = 0.into());
    }
    "claude/payloads/mode-and-duration" {
        "the permission mode is blank": Payload(AFTER, |payload, _| payload["permission_mode"] = "".into());
    }
    "claude/payloads/failure-names-its-kind" {
        "every failure is unknown": Payload("StopFailure", |payload, _| payload["error"] = UNKNOWN.into());
    }
    "claude/handlers/transcript-has-results-and-usage" {
        "the transcript has no results": Mutation::Job(|_, payload| hide_in_transcript(payload, "toolUseResult"));
        "the transcript has no tokens": Mutation::Job(|_, payload| hide_in_transcript(payload, "input_tokens"));
        "the transcript is gone": Mutation::Job(|_, payload| drop(fs::remove_file(text(&payload["transcript_path"]))));
    }
    "claude/matchers/task-matches-the-agent-tool" {
        "the agent tool has its former name": Payload(CLAUDE, |payload, _| {
            change(&mut payload["tool_name"], |name| name.replace("Agent", "Task"));
        });
    }
    "omp/payloads/messages-name-the-model" {
        "messages name no provider": Payload("context", |payload, _| {
            let messages = payload["messages"].as_array_mut().unwrap();
            messages.iter_mut().for_each(|message| message["provider"] = "".into());
        });
    }
    "omp/api/session-is-described" {
        "a module is told nothing of the session": Withholds("about");
        "the size of the context is unknown": Mutation::Event(|event| event.session.context_window = None);
    }
    "omp/api/yes-does-not-end-the-handler" {
        "the user's yes runs the call": Withholds("dialog"), Mutation::Outcome(OMP, |outcome| if blocks(outcome) {
            outcome.decision = Decision::Ask;
        });
    }
    "omp/api/select-can-block" {
        "nobody is asked to select": Withholds("dialog");
    }
    "omp/api/tool-returns-an-image" {
        "a tool returns text alone": Mutation::Tool(|result| result.images.clear());
    }

    // How a hook runs.
    "claude/environment/plugin-gets-its-options" {
        "a plugin's options are in no variable": Mutation::Job(|job, _| unset(job, "CLAUDE_PLUGIN_OPTION_"));
    }
    "claude/environment/streams-have-no-path" {
        "stdin is a pipe": Mutation::Job(use_pipes);
    }
    "claude/environment/output-to-a-path-is-lost" {
        "stdout and stderr are pipes": Mutation::Job(use_pipes);
    }
    "claude/handlers/file-changed-sets-variables" {
        "a changed file sets no variables": Mutation::Outcome("FileChanged", |outcome| outcome.rewrites.env.clear());
    }
    "claude/handlers/cwd-changed-sets-variables" {
        "a cd sets no variables": Mutation::Outcome("CwdChanged", |outcome| outcome.rewrites.env.clear());
    }
    "claude/handlers/http-to-this-machine-takes-no-proxy" {
        // This address reaches this machine too, and the engine does not count it as loopback.
        "this machine takes the proxy too": Mutation::Job(|job, _| if let Job::Http { url, .. } = job {
            *url = url.replace("127.0.0.1", "0.0.0.0");
        });
    }
    "claude/handlers/mcp-server-lasts-the-session" {
        // Servers are told apart by their arguments.
        "each call gets a new server": Mutation::Job(|job, payload| if let Job::Mcp { server, .. } = job {
            server.args.push(payload["tool_use_id"].to_string());
        });
    }
    "claude/handlers/disabled-mcp-server-is-not-started" {
        "no server is switched off": Misreads("disabledMcpjsonServers", UNKNOWN);
    }
    "claude/handlers/headless-run-waits-for-a-rewake" {
        "a rewake is not awaited": Hook(|hook| hook.options.background = hook.options.rewake.take());
    }
    "claude/output/permission-is-refused" {
        "no hook refuses permission": Mutation::Outcome("PermissionRequest", |outcome| *outcome = Outcome::default());
    }
    "claude/output/pre-compact-has-no-specific-output" {
        "a void answer is plain text": Exit(|_, stdout, _| if stdout.contains("\"PreCompact\"") { stdout.insert(0, '>') });
    }
    "claude/dead/missing-script" {
        "a missing script blocks": Exit(|code, _, _| exchange(code, 127, 2));
    }
    "claude/exit-codes/exit-2-drops-the-prompt" {
        "a prompt is dropped in silence": Combined(|event, outcome| if event.kind == EventKind::PromptSubmit {
            outcome.reason = None;
            outcome.notices = Vec::new();
        });
    }
    "claude/lifecycle/interrupt-ends-a-running-hook" {
        "a hook outlasts an interrupt": Mutation::NeverCancels;
    }

    // A module's imports and its life.
    "omp/loading/missing-export-drops-the-module" {
        "any name can be imported": Misreads("{ absent }", "* as absent");
    }
    "omp/loading/require-in-a-package-of-es-modules" {
        "an ES module has no require": Misreads("require(", "unknown(");
    }
    "aru/loading/guard-imports-a-dependency-of-aru" {
        "a guard that lacks a package of Aru's is skipped": Misreads("import pathspec", "import unknown"),
            Combined(|_, outcome| if outcome.reason.as_ref().is_some_and(|why| why.contains("ModuleNotFoundError")) {
                *outcome = Outcome::default();
            });
    }
    "omp/state/removed-module-still-guards" {
        "a module ends with its file": Mutation::Reloads;
    }
    "omp/state/added-module-resets-nothing" {
        "a new module restarts the others": Mutation::Reloads;
    }
    "aru/state/removed-plugin-still-guards" {
        "a plugin ends with its file": Mutation::Reloads;
    }

    // omp's terminal interface and its session tree.
    "omp/lifecycle/typed-text-is-rewritten" {
        "typed text never chains": Mutation::Policy("input", |policy| policy.chains = false);
    }
    "omp/lifecycle/handled-input-starts-no-turn" {
        "handled input is sent too": Mutation::Outcome("input", |outcome| outcome.decision = Decision::None);
    }
    "omp/lifecycle/cancelled-tree-move-keeps-the-history" {
        "no move can be cancelled": Mutation::Outcome("session_before_tree", |outcome| outcome.decision = Decision::None);
    }
};

fn owner(hook: &hookspan_core::Hook) -> Option<OwnerKind> {
    hook.origin.owner.as_ref().map(|owner| owner.kind)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn change(value: &mut Value, how: fn(&str) -> String) {
    if let Value::String(old) = value {
        *old = how(old);
    }
}

fn drop_folders(path: &mut Value) {
    change(path, |path| path.rsplit('/').next().unwrap().into());
}

fn hide_in_transcript(payload: &Value, key: &str) {
    let path = text(&payload["transcript_path"]);
    fs::write(path, fs::read_to_string(path).unwrap().replace(key, UNKNOWN)).unwrap();
}

fn unset(job: &mut Job, prefix: &str) {
    if let Job::Process(Launch { env, .. }) = job {
        env.retain(|(name, _)| !name.starts_with(prefix));
    }
}

fn use_pipes(job: &mut Job, _payload: &Value) {
    if let Job::Process(launch) = job {
        launch.sockets = false;
    }
}

fn exchange(code: &mut Option<i32>, from: i32, to: i32) {
    *code = code.map(|code| if code == from { to } else { code });
}

fn blocks(outcome: &Outcome) -> bool {
    outcome.decision == Decision::Deny
}

fn is_regex(written: &str) -> bool {
    let matcher = Matcher::new(Some(written));
    !matcher.is_everything() && matcher.names().is_none()
}

fn last_block_wins(policy: &mut Policy) {
    policy.block_ends = false;
    policy.tie = Tie::Last;
}

fn show(payload: &mut Value, key: &str, rewritten: Option<&Value>) {
    if let Some(input) = rewritten {
        payload[key] = input.clone();
    }
}

fn capitalise(name: &mut Value) {
    let (first, rest) = name.as_str().unwrap().split_at(1);
    *name = (first.to_uppercase() + rest).into();
}
