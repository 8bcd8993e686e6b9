//! omp as a source of hooks, and as a host for other systems'.

use std::fs;

use assert_cmd::assert::OutputAssertExt;
use serde_json::{Value, json};

use crate::project::{Project, assert_holds, is_running, settings, stdout};

const SHIM: &str = ".omp/hooks/pre/hookspan.ts";

/// Loads the shim as omp does, for what no case can do to the real one: press Esc, or look at its
/// terminal. A script has `emit`, `session`, `ctx` and `state`, and prints what it finds.
const STAND_IN: &str = r#"
const handlers = {};
const state = { idle: true, notices: [], prompts: [], titles: [], entriesRead: 0 };
const sessionManager = { getSessionId: () => "s", getEntries: () => (state.entriesRead++, []), getLeafEntry() {} };
const session = {
  sessionManager,
  slashCommands: [{ name: "ship", content: "a" }, { name: "ops:ship", content: "a" }],
  prompt: async (text) => state.prompts.push(text),
  promptCustomMessage: async (message) => state.prompts.push(message.details.name),
  abort: async () => {},
  steer() {}, followUp() {}, sendUserMessage() {},
  maybeStartTitleGeneration: (text) => state.titles.push(text),
  yieldQueue: { enqueueWithReceipt: async (_kind, entry) => entry.result },
};
const ctx = {
  cwd: process.cwd(), mode: "tui", hasUI: true, sessionManager, isIdle: () => state.idle,
  abort: () => session.abort({ reason: "Interrupted by user" }),
  ui: { notify: (text) => state.notices.push(text), setStatus() {} },
};
const pi = {
  on: (name, handler) => (handlers[name] ??= []).push(handler),
  getCommands: () => [], getAllTools: () => [], sendMessage() {},
  pi: {
    VERSION: "18.2.3",
    settings: { rawValue() {} },
    AgentRegistry: { global: () => ({ list: () => [{ session }] }) },
  },
};
async function emit(type, fields = {}) {
  let result;
  for (const handler of handlers[type]) result = (await handler({ type, ...fields }, ctx)) ?? result;
  return result;
}
const bash = () => emit("tool_call", { toolName: "bash", toolCallId: "1", input: { command: "true" } });
const until = async (test) => { while (!(await test())) await Bun.sleep(10); };
const alive = setInterval(() => {}, 1000);
(await import(`${process.cwd()}/.omp/hooks/pre/hookspan.ts`)).default(pi);
await emit("session_start");
"#;

fn bridged(event: &str, matcher: &str, command: &str) -> Project {
    let project = Project::with(&[(".claude/settings.json", &settings(event, matcher, command))]);
    project.run("migrate --to omp").success();
    project
}

/// What the body of an async function returns, when it is run after [`STAND_IN`].
fn play(project: &Project, vars: &[(&str, &str)], body: &str) -> Value {
    let end = format!("console.log(JSON.stringify(await (async () => {{ {body} }})()));");
    project.write("play.ts", format!("{STAND_IN}{end}\nclearInterval(alive);"));
    let mut bun = assert_cmd::Command::from_std(project.program("bun"));
    bun.arg("play.ts").envs(vars.iter().copied()).timeout(std::time::Duration::from_secs(60));
    serde_json::from_str(&stdout(&bun.assert().success())).unwrap()
}

#[test]
fn esc_ends_the_hook_under_way_and_its_call_does_not_run() {
    let project =
        bridged("PreToolUse", "Bash", "echo $$ > pid.new; mv pid.new pid; exec sleep 300");
    let body = "const answer = bash(); await until(() => Bun.file('pid').exists());
        await session.abort({ reason: 'Interrupted by user' }); return await answer";
    assert_eq!(play(&project, &[], body)["block"], true);
    assert!(!is_running(project.read("pid").trim()));
}

#[test]
fn a_blocked_prompt_is_shown_after_the_terminal_has_been_drawn_afresh() {
    let project = bridged("UserPromptSubmit", "", "echo not today >&2; exit 2");
    let body = "state.idle = false; await emit('before_agent_start', { prompt: 'a' });
        const early = state.notices.length; state.idle = true;
        await until(() => state.notices.length > 0); return [early, state.notices[0]]";
    let seen = play(&project, &[], body);
    assert_eq!(seen[0], 0);
    assert_holds(seen[1].as_str().unwrap(), &["not today"]);
}

#[test]
fn a_command_or_skill_is_gated_under_its_full_name() {
    let project = bridged("UserPromptExpansion", "ops:ship|secret", "exit 2");
    let body = "for (const text of ['/ship now', '/other', 'ship']) await session.prompt(text);
        for (const name of ['secret', 'open'])
          await session.promptCustomMessage({ customType: 'skill-prompt', content: '', details: { name } });
        return state.prompts";
    assert_eq!(play(&project, &[], body), json!(["/other", "ship", "open"]));
}

#[test]
fn no_title_is_asked_for_a_blocked_prompt() {
    let project = bridged("UserPromptSubmit", "", "! grep -q KEY-4711 || exit 2");
    let body = "for (const text of ['KEY-4711', 'hello']) {
          session.maybeStartTitleGeneration(text); await session.prompt(text); }
        return [state.titles, state.prompts]";
    assert_eq!(play(&project, &[], body), json!([["hello"], ["hello"]]));
}

#[test]
fn without_the_binary_a_prompt_is_dropped_and_the_output_of_a_job_is_withheld() {
    let project = bridged("PostToolUse", "Bash", "true");
    let body = "await session.prompt('hello'); const job = { jobId: 'a', result: 'KEY-4711' };
        return [state.prompts, await session.yieldQueue.enqueueWithReceipt('async-result', job)]";
    let seen = play(&project, &[("HOOKSPAN_BIN", "/nonexistent/hookspan")], body);
    assert_eq!(seen[0], json!([]));
    assert_holds(seen[1].as_str().unwrap(), &["hookspan withheld this result"]);
}

#[test]
fn a_call_does_not_read_the_sessions_entries() {
    let project = Project::with(&[(".aru/plugins/a.py", "def plugin(ctx, options): pass")]);
    project.run("migrate --to omp --allow-weaker").success();
    let body =
        "const before = state.entriesRead; await bash(); await emit('context', { messages: [] });
        return state.entriesRead - before";
    assert_eq!(play(&project, &[], body), 0);
}

#[test]
fn without_the_binary_both_ways_out_that_the_shim_names_work() {
    let project = bridged("PreToolUse", "Bash", "true");
    let missing = ("HOOKSPAN_BIN", "/nonexistent/hookspan");
    let reason = play(&project, &[missing], "return (await bash()).reason");
    let delete = format!("delete {}", project.path(SHIM).display());
    assert_holds(reason.as_str().unwrap(), &["HOOKSPAN_OFF=1", &delete]);
    let off = [missing, ("HOOKSPAN_OFF", "1")];
    assert_eq!(play(&project, &off, "return Object.keys(handlers)"), json!(["session_start"]));
    let body =
        format!("await Bun.file('{SHIM}').delete(); return [await bash(), state.notices.pop()]");
    let seen = play(&project, &[missing], &body);
    assert_eq!(seen[0], Value::Null);
    assert_holds(seen[1].as_str().unwrap(), &["no longer run"]);
}

#[test]
fn an_answer_that_is_empty_or_broken_blocks() {
    for answer in [r#"{\"id\": $n}"#, r#"{\"id\": $n, \"ans"#] {
        let project = bridged("PreToolUse", "Bash", "true");
        let script = format!(
            "#!/bin/sh\nwhile read -r line; do n=${{line#*:}}; n=${{n%%,*}}; echo \"{answer}\"; done\n"
        );
        project.write("broken", script);
        let binary = project.path("broken");
        let vars = [("HOOKSPAN_BIN", binary.to_str().unwrap())];
        assert_eq!(play(&project, &vars, "return await bash()")["block"], true, "{answer}");
    }
}

#[test]
fn a_permission_guard_is_told_apart_by_whether_the_user_has_chosen_that_omp_never_asks() {
    let guard = settings("PermissionRequest", "Write", "true");
    let codes = ["omp-never-asks", "omp-asked-before-call"];
    for (config, expected) in [
        ("tools: {approvalMode: yolo}", [true, false]),
        ("tools: {approvalMode: write}", [true, false]),
        ("tools: {approvalMode: always-ask}", [false, false]),
        ("tools: {}", [false, true]),
    ] {
        let project =
            Project::with(&[(".claude/settings.json", &guard), (".omp/config.yml", config)]);
        let report = project.json("migrate --from claude --to omp --dry-run", 0).to_string();
        assert_eq!(codes.map(|code| report.contains(code)), expected, "{config}");
    }
}

#[test]
fn status_under_another_profile_says_that_the_users_bridge_is_not_there() {
    let project =
        Project::with(&[("~/.claude/settings.json", &settings("PreToolUse", "Bash", "true"))]);
    project.run("migrate --to omp --scope user").success();
    let at_work = |args: &[&str]| project.command(args).env("OMP_PROFILE", "work").assert();
    assert_holds(stdout(&at_work(&["status"]).code(1)), &["profiles/work"]);
    at_work(&["migrate", "--to", "omp", "--scope", "user"]).success();
    at_work(&["status"]).success();
    project.run("status").success();
    project.run("migrate --to omp --scope user --undo").success();
    let shim = project.path("~/.omp/profiles/work/agent/hooks/pre/hookspan.user.ts");
    assert!(fs::symlink_metadata(shim).is_err());
}

#[test]
fn with_nobody_there_a_stop_waits_for_a_hook_that_wakes_the_model() {
    let command =
        "until [ -e stopping ]; do sleep 0.05; done; sleep 0.3; echo look again >&2; exit 2";
    let handler = json!({"type": "command", "command": command, "asyncRewake": true});
    let hooks = json!({"hooks": {"PostToolUse": [{"hooks": [handler]}]}}).to_string();
    let project = Project::with(&[(".claude/settings.json", &hooks)]);
    project.run("migrate --to omp").success();
    let body = "ctx.hasUI = false;
        await emit('tool_result', { toolName: 'bash', toolCallId: '1', input: { command: 'true' } });
        await Bun.write('stopping', ''); return await emit('session_stop')";
    assert_holds(play(&project, &[], body).to_string(), &["block", "look again"]);
}
