//! omp's modules and Aru's plugins under another agent.

use std::{fs, io::Write, os::unix::process::CommandExt, process::Stdio};

use assert_cmd::assert::OutputAssertExt;
use serde_json::{Value, json};

use crate::{
    claude_host::{Claude, bash},
    project::{BINARY, Project, assert_holds, stdout, wait_for},
};

/// The module `top`, whose factory is `body`. It can `note` a line in the file `trace`.
fn module(top: &str, body: &str) -> String {
    format!(
        r#"import {{ appendFileSync, existsSync }} from "node:fs";
{top}
const note = (line) => appendFileSync("trace", line + "\n");
export default function (pi) {{ {body} }}"#
    )
}

/// The decision about a command, and its reason.
fn verdict(claude: &Claude) -> (String, String) {
    let said = claude.answer("PreToolUse", bash())["hookSpecificOutput"].take();
    let word = |key: &str| said[key].as_str().unwrap_or_default().to_owned();
    (word("permissionDecision"), word("permissionDecisionReason"))
}

#[test]
fn a_module_that_loads_at_home_and_not_here_blocks() {
    let package = r#""@oh-my-pi/pi-coding-agent""#;
    for (top, lacked) in [
        (
            format!("import {{ SessionManager }} from {package}; SessionManager.inMemory();"),
            "SessionManager",
        ),
        (
            format!("import * as omp from {package}; omp.SessionManager.inMemory();"),
            "SessionManager",
        ),
        (r#"import { Type } from "@sinclair/typebox"; Type.Tuple([]);"#.into(), "Type.Tuple"),
        (r#"await import(["@oh-my-pi", "pi-ai"].join("/"));"#.into(), "@oh-my-pi/pi-ai"),
    ] {
        let (decision, reason) =
            verdict(&Claude::with_module(&module(&top, r#"pi.on("tool_call", () => {});"#)));
        assert_eq!(decision, "deny", "{top}");
        assert_holds(reason, &["a.ts", lacked]);
    }
}

#[test]
fn a_module_that_fails_at_home_too_or_only_draws_blocks_nothing() {
    let draws = r#"import { Box, Key } from "@oh-my-pi/pi-tui"; class Own extends Box {} new Own(`${Key.ctrl("x")}`);"#;
    let guard = r#"pi.on("tool_call", () => { note("guard"); });"#;
    for (top, runs) in [("undefinedName();", false), (draws, true)] {
        let claude = Claude::with_module(&module(top, guard));
        assert_eq!((&*verdict(&claude).0, claude.project.has("trace")), ("", runs), "{top}");
    }
}

#[test]
fn a_result_is_withheld_when_its_redactor_needs_what_only_omp_has() {
    let claude = Claude::with_module(&module(
        r#"import { truncateHead } from "@oh-my-pi/pi-coding-agent";"#,
        r#"pi.on("tool_result", (event) => ({ content: truncateHead(event.content) }));"#,
    ));
    let mut payload = bash();
    payload["tool_response"] = json!({"stdout": "sk-123", "stderr": "", "interrupted": false});
    let shown = claude.answer("PostToolUse", payload)["hookSpecificOutput"].take();
    assert_holds(shown["updatedToolOutput"].to_string(), &["withheld", "truncateHead"]);
}

#[test]
fn claude_code_asks_a_last_dialog_in_the_modules_own_words() {
    let claude = Claude::with_module(&module(
        "",
        r#"pi.on("tool_call", async (event, ctx) => {
            const choice = await ctx.ui.select("Is ls fine?", ["No", "Yes"]);
            if (choice !== "Yes") return { block: true, reason: "declined" };
        });"#,
    ));
    let expected = "Is ls fine? (No / Yes)\nAllowing the call answers \"Yes\".";
    assert_eq!(verdict(&claude), ("ask".into(), expected.into()));
}

#[test]
fn any_other_dialog_blocks_with_its_question_and_the_handler_is_told_no_answer() {
    let claude = Claude::with_module(&module(
        "",
        r#"pi.on("tool_call", async (event, ctx) => {
            try { note("answer " + await ctx.ui.select("Is ls fine?", ["Allow", "Block"])); } catch {}
        });"#,
    ));
    let (decision, reason) = verdict(&claude);
    assert_eq!((&*decision, claude.project.has("trace")), ("deny", false));
    assert_holds(reason, &["Is ls fine? (Allow / Block)", "a.ts"]);
}

fn batch(claude: &Claude) -> Value {
    let mut call = bash();
    call["tool_response"] = "listed".into();
    json!({"tool_calls": [call], "transcript_path": claude.project.path("transcript")})
}

#[test]
fn the_transcript_is_not_opened_for_a_handler_that_reads_none_of_it() {
    let claude = Claude::with_module(&module("", r#"pi.on("turn_end", () => { note("ran"); });"#));
    // Opening a pipe that nobody writes to never returns.
    claude.project.program("mkfifo").arg("transcript").assert().success();
    claude.answer("PostToolBatch", batch(&claude));
    assert_eq!(claude.project.read("trace"), "ran\n");
}

#[test]
fn results_that_the_transcript_lacks_are_taken_from_the_event() {
    let claude = Claude::with_module(&module(
        "const results = (event) => event.toolResults;",
        r#"pi.on("turn_end", (event) => { note(results(event)[0].content[0].text); });"#,
    ));
    claude.answer("PostToolBatch", batch(&claude));
    assert_eq!(claude.project.read("trace"), "listed\n");
}

#[test]
fn the_worker_names_the_module_that_is_loading_and_aborts_a_handler_that_nobody_waits_for() {
    let claude = Claude::with_module(&module(
        r#"while (!existsSync("go")) await Bun.sleep(10);"#,
        r#"pi.on("tool_call", (event, ctx) => new Promise(() => {
            ctx.signal.addEventListener("abort", () => appendFileSync("aborted", ""));
            note("waiting");
        }));"#,
    ));
    claude.project.write(".omp/config.yml", "extensionHandlers: {toolCallTimeoutMs: 600000}");
    let (mut shell, input) = claude.shell("PreToolUse", bash());
    let mut bridge = shell.process_group(0).stdin(Stdio::piped()).spawn().unwrap();
    bridge.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let loading = || {
        let mut find = claude.project.program("find");
        find.arg(claude.project.runtime.path()).args(["-name", "loading"]);
        fs::read_to_string(String::from_utf8(find.output().unwrap().stdout).unwrap().trim()).ok()
    };
    wait_for("the module's name", || loading().is_some_and(|path| path.ends_with("pre/a.ts")));
    claude.project.write("go", "");
    wait_for("the handler", || claude.project.has("trace"));
    assert_eq!(loading(), None);
    // Claude Code ends a hook together with what it has started.
    let end = format!("kill -KILL -{}", bridge.id());
    claude.project.program("/bin/sh").args(["-c", &end]).assert().success();
    bridge.wait().unwrap();
    wait_for("the signal to abort", || claude.project.has("aborted"));
}

/// Plays one case, given without its bookkeeping, on the real Aru.
fn play_on_aru(dialect: &str, mut case: Value) {
    for (key, value) in
        [("shows", "A test."), ("requirement", ""), ("level", "core"), ("confirmed", "")]
    {
        case[key] = value.into();
    }
    case["format"] = 1.into();
    let project = Project::with(&[(&format!("cases/{dialect}/aru/case.json"), &case.to_string())]);
    let ran = project
        .run(&format!("conformance --cases cases --dialect {dialect} --subject aru"))
        .success();
    assert_holds(stdout(&ran), &["1 of 1 passed"]);
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn a_blocked_call_looks_blocked_in_aru_even_when_its_folder_is_a_link() {
    play_on_aru(
        "claude",
        json!({
            "hooks": {"PreToolUse": "./guard.sh"},
            "files": {
                "guard.sh": ["#!/bin/sh", "echo frozen-today >&2; exit 2"],
                "dotfiles/aru/keep": "",
                ".aru": {"symlink": "dotfiles/aru"},
            },
            "steps": [{"run": "touch ran"}],
            "expect": [{"absent": "ran"}, {"output": true, "contains": ["(blocked)", "frozen-today"]}],
        }),
    );
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn an_interrupt_in_aru_ends_the_hook_under_way() {
    let hook = [
        "#!/bin/sh",
        "trap ': > ended; exit' TERM",
        ": > started",
        "while :; do sleep 1 & wait; done",
    ];
    play_on_aru(
        "claude",
        json!({
            "tags": ["interrupted"],
            "dialog_after": "started",
            "hooks": {"PreToolUse": "exec ./slow.sh"},
            "files": {"slow.sh": hook},
            "turns": [{"prompt": "Go on.", "steps": [{"run": "touch ran"}]}, {"wait_for": "ended"}],
            "expect": [{"exists": "ended"}, {"absent": "ran"}],
        }),
    );
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn an_interrupt_in_aru_closes_a_modules_dialog_and_answers_nothing() {
    let guard = r#"pi.on("tool_call", async (event, ctx) => {
        ctx.signal.addEventListener("abort", () => appendFileSync("ended", ""));
        setTimeout(() => appendFileSync("open", ""), 2000);
        note(await ctx.ui.confirm("Sure?", ""));
    });"#;
    play_on_aru(
        "omp",
        json!({
            "tags": ["interrupted"],
            "dialog_after": "open",
            "files": {".omp/hooks/pre/a.ts": module("", guard)},
            "turns": [{"prompt": "Go on.", "steps": [{"run": "touch ran"}]}, {"wait_for": "ended"}],
            "expect": [{"exists": "ended"}, {"absent": "ran"}, {"absent": "trace"}],
        }),
    );
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn the_ways_out_that_arus_shim_names_work() {
    let guard = json!({"PreToolUse": {"matcher": "Write", "command": "exit 2"}});
    play_on_aru(
        "claude",
        json!({
            "hooks": guard,
            // It stands for the person. The model's own `migrate` would need their approval.
            "files": {"undo.sh": [format!("'{BINARY}' migrate --to aru --undo && sleep 2")]},
            "steps": [
                {"write": "before"},
                {"run": "sh undo.sh"},
                {"write": "after"},
            ],
            "expect": [{"absent": "before"}, {"absent": ".aru/plugins/hookspan.py"}, {"exists": "after"}],
        }),
    );
    play_on_aru(
        "claude",
        json!({
            "env": {"HOOKSPAN_BIN": "{{project}}/gone", "HOOKSPAN_OFF": "1"},
            "hooks": guard,
            "steps": [{"write": "a"}],
            "expect": [{"exists": "a"}],
        }),
    );
}
