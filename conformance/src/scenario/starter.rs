//! Writes a first scenario file from a project's hooks, without running them.

use hookspan_adapters::{Inventory, adapter};
use hookspan_core::adapter::Listener;
use hookspan_core::{ActionKind, EventKind, Matcher, Places};

const HEAD: &str = "\
# Tests of this project's hooks. Run them with `hookspan test`, and on the real agents with
# `hookspan test --on claude,omp,aru`. Each runs in a copy of the project, and no `run` command is executed.
format = 1
";

/// A kind of test: the hooks that need it, a test that ordinary work passes, and one for the user to fill in.
struct Pattern {
    event: EventKind,
    action: Option<ActionKind>,
    passes: &'static str,
    to_fill_in: &'static str,
}

const PATTERNS: [Pattern; 8] = [
    Pattern {
        event: EventKind::BeforeTool,
        action: Some(ActionKind::Run),
        passes: "name = \"an ordinary command runs\"\nrun = \"echo hello\"\nexpect = \"allowed\"",
        to_fill_in: "name = \"a forced push is denied\"\nrun = \"git push --force\"\nexpect = \"denied\"",
    },
    Pattern {
        event: EventKind::BeforeTool,
        action: Some(ActionKind::Write),
        passes: "name = \"an ordinary file is written\"\nwrite = \"a.txt\"\nexpect = \"allowed\"",
        to_fill_in: "name = \"writing .env is denied\"\nwrite = \".env\"\nexpect = \"denied\"",
    },
    Pattern {
        event: EventKind::BeforeTool,
        action: Some(ActionKind::Edit),
        passes: "name = \"an ordinary file is edited\"\nedit = \"a.txt\"\nexpect = \"allowed\"",
        to_fill_in: "name = \"editing .env is denied\"\nedit = \".env\"\nexpect = \"denied\"",
    },
    Pattern {
        event: EventKind::BeforeTool,
        action: Some(ActionKind::Read),
        passes: "name = \"an ordinary file is read\"\nread = \"a.txt\"\nexpect = \"allowed\"",
        to_fill_in: "name = \"reading .env is denied\"\nread = \".env\"\nexpect = \"denied\"",
    },
    Pattern {
        event: EventKind::AfterTool,
        action: Some(ActionKind::Read),
        passes: "",
        to_fill_in: "name = \"keys are redacted\"\nfiles = { \"keys.txt\" = \"API_KEY=1234\" }\nread = \"keys.txt\"\nnever_sees = \"API_KEY=1234\"",
    },
    Pattern {
        event: EventKind::AfterTool,
        action: Some(ActionKind::Write),
        passes: "",
        to_fill_in: "name = \"a new file is formatted\"\nwrite = \"a.js\"\ncontent = \"let a=1\"\nafter = { \"a.js\" = \"let a = 1\" }",
    },
    Pattern {
        event: EventKind::Stop,
        action: None,
        passes: "",
        to_fill_in: "name = \"the agent may stop when all is well\"\ncontinues = false",
    },
    Pattern {
        event: EventKind::PromptSubmit,
        action: None,
        passes: "",
        to_fill_in: "name = \"a prompt with a key is denied\"\nprompt = \"my key is sk-1234\"\nexpect = \"denied\"",
    },
];

pub(super) fn text(inventory: &Inventory, places: &Places) -> String {
    let mut handlers = Vec::new();
    for found in &inventory.hooks {
        let configured = found.hook.event.iter().map(|event| Listener {
            event: event.into(),
            line: found.hook.origin.line.unwrap_or(1),
            ..Listener::default()
        });
        handlers.extend(
            configured.chain(found.scan(places).listeners).map(|listener| (&found.hook, listener)),
        );
    }
    let mut text = format!(
        "{HEAD}\n[[test]]\nname = \"an ordinary prompt reaches the model\"\nprompt = \"Hello.\"\nexpect = \"allowed\"\n"
    );
    for pattern in &PATTERNS {
        let concerned = handlers.iter().filter(|(hook, listener)| {
            let home = adapter(hook.system);
            let named = |tools: &Vec<String>| Matcher::new(Some(&tools.join("|")));
            let matcher = listener.tools.as_ref().map_or_else(|| home.matcher(hook), named);
            home.events()
                .iter()
                .any(|spec| spec.name == listener.event && spec.kind == pattern.event)
                && pattern.action.is_none_or(|kind| matcher.may_see(kind, home.tools))
        });
        let places: Vec<_> = concerned
            .map(|(hook, listener)| {
                format!("{}:{}", hook.origin.file.escape_debug(), listener.line)
            })
            .collect();
        if places.is_empty() {
            continue;
        }
        text += &format!("\n# For {}\n", places.join(", "));
        if !pattern.passes.is_empty() {
            text += &format!("[[test]]\n{}\n\n", pattern.passes);
        }
        text += &format!("# [[test]]\n# {}\n", pattern.to_fill_in.replace('\n', "\n# "));
    }
    text
}
