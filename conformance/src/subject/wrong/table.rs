//! The wrong engines.

use hookspan_core::{Decision, EventKind, Matcher, Order, Outcome, Policy, Tie};
use serde_json::{Number, Value};

use super::twist::Twist::{self, Combined, Exit, Hook, Hooks, Payload, Subject};

/// An engine with one fault.
pub(super) struct Wrong {
    /// The group of cases that must catch it.
    pub(super) group: &'static str,
    pub(super) name: &'static str,
    pub(super) twists: &'static [Twist],
}

macro_rules! wrong {
    ($($group:literal { $($name:literal: $($twist:expr),+;)* })*) => {
        &[$($(Wrong { group: $group, name: $name, twists: &[$($twist),+] },)*)*]
    };
}

const CLAUDE: &str = "PreToolUse";
const OMP: &str = "tool_call";
const ARU: &str = "tool.execute.before";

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
        "exit 2 on stop never continues": Twist::Outcome("Stop", |outcome| outcome.keep_going = None);
        "exit 2 after a tool is no feedback": Twist::Outcome("PostToolUse", |outcome| outcome.context.clear());
        "the turn ends after a block": Twist::Outcome(CLAUDE, |outcome| if blocks(outcome) {
            outcome.halt = outcome.reason.clone();
        });
    }
    "claude/first-block" {
        "no later handler runs after a block": Twist::Policy(CLAUDE, |policy| {
            (policy.order, policy.block_ends) = (Order::InOrder, true);
        });
        "handlers do not start together": Twist::Policy(CLAUDE, |policy| policy.order = Order::InOrder);
        "a block never waits for slower hooks": Twist::Policy(CLAUDE, |policy| policy.block_ends = true);
        "the reason of the first hook wins": Twist::Policy(CLAUDE, |policy| policy.tie = Tie::First);
        "the same command runs twice": Twist::Policy(CLAUDE, |policy| policy.merges_duplicates = false);
        "ask never outranks allow": Twist::Outcome(CLAUDE, |outcome| if outcome.decision == Decision::Ask {
            outcome.decision = Decision::None;
        });
        "only the last handler runs": Hooks(|hooks| drop(hooks.drain(..hooks.len().saturating_sub(1))));
    }
    "claude/chaining" {
        "the second hook sees the rewritten input":
            Twist::Policy(CLAUDE, |policy| (policy.order, policy.chains) = (Order::InOrder, true)),
            Payload(CLAUDE, |payload, input| show(payload, "tool_input", input));
        "no rewrite changes the command": Twist::Outcome(CLAUDE, |outcome| outcome.rewrites.input = None);
        "a rewrite grants permission": Twist::Outcome(CLAUDE, |outcome| if outcome.rewrites.input.is_some() {
            outcome.decision = outcome.decision.max(Decision::Allow);
        });
        "contexts never accumulate": Combined(|_, outcome| outcome.context.truncate(1));
    }
    "claude/matchers" {
        "a regex is anchored, never unanchored": Twist::Matcher(|written| {
            if is_regex(written) { format!("^(?:{written})$") } else { written.into() }
        });
        "names are not case sensitive": Twist::Matcher(str::to_lowercase), Subject(str::to_lowercase);
        "list items are regexes, not exact": Twist::Matcher(|written| {
            if Matcher::new(Some(written)).names().is_some() { format!("(?:{written})") } else { written.into() }
        });
        "no comma separates names": Twist::Matcher(|written| written.replace(',', "-"));
        "an invalid regex matches everything": Twist::Matcher(|written| {
            if Matcher::new(Some(written)).error().is_some() { "*".into() } else { written.into() }
        });
        "a star in a name is a glob": Twist::Matcher(|written| written.replace(".*", "*").replace('*', ".*"));
        "a name matches not that tool alone": Hook(|hook| hook.matcher = None);
    }
    "claude/timeouts" {
        "a timeout is in milliseconds": Hook(|hook| {
            let seconds = hook.options.timeout.as_ref().and_then(Number::as_f64);
            hook.options.timeout = seconds.and_then(|seconds| Number::from_f64(seconds / 1000.0));
        });
        "a timed out guard does block": Twist::Policy(CLAUDE, |policy| policy.failure_blocks = true);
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
    "omp/exit-codes" {
        "a throw never blocks": Twist::Policy(OMP, |policy| policy.failure_blocks = false);
        "a prompt handler throw fails closed": Twist::Policy("before_agent_start", |policy| policy.failure_blocks = true);
        "no timeout blocks": Twist::Outcome(OMP, |outcome| drop(outcome.failure.take_if(|how| how.contains("timed out"))));
    }
    "omp/first-block" {
        "the last module gives the reason": Twist::Policy(OMP, last_block_wins);
        "no block skips later handlers": Twist::Policy(OMP, |policy| policy.block_ends = false);
        "the first module runs last": Hooks(|hooks| hooks.reverse());
    }
    "omp/chaining" {
        "results never chain": Twist::Policy("tool_result", |policy| policy.chains = false);
        "contexts never chain": Twist::Policy("context", |policy| policy.chains = false);
        "returned input is not hidden from later handlers": Payload(OMP, |payload, input| show(payload, "input", input));
    }
    "omp/matchers" {
        "a guard gets a foreign tool name": Payload(OMP, |payload, _| capitalise(&mut payload["toolName"]));
        "no module in the post folder can block": Hooks(|hooks| hooks.retain(|hook| !hook.origin.file.contains("/post/")));
    }
    "aru/exit-codes" {
        "a key error fails closed": Twist::Policy(ARU, |policy| policy.failure_blocks = true);
        "no permission error blocks": Twist::Outcome(ARU, |outcome| outcome.decision = Decision::None);
    }
    "aru/first-block" {
        "the first plugin runs last": Hooks(|hooks| hooks.reverse());
        "an exception does end the chain": Twist::Outcome(ARU, |outcome| if outcome.failure.is_some() {
            outcome.keep_going = Some(hookspan_core::KeepGoing::new(String::new(), None));
        });
    }
    "aru/chaining" {
        "changed args never chain": Twist::Policy(ARU, |policy| policy.chains = false);
        "results never chain": Twist::Policy("tool.execute.after", |policy| policy.chains = false);
    }
    "aru/matchers" {
        "a guard gets a foreign tool name": Payload(ARU, |payload, _| capitalise(&mut payload["data"]["tool_name"]));
    }
};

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
    (policy.block_ends, policy.tie) = (false, Tie::Last);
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
