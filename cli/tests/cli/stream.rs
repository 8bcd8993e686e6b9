//! The bridge as a shim talks to it: many events on one process, and that process's end.

use std::{
    collections::BTreeSet,
    io::{BufRead, BufReader, Lines, Write},
    process::{Child, ChildStdout, Stdio},
};

use serde_json::{Value, json};

use crate::project::{Project, assert_holds, is_running, settings, wait_for};

pub(crate) const HOOK: &str = "hook --host omp --manifest .hookspan/omp.json";

/// A project whose one Claude hook runs `command` before every call, bridged to omp.
pub(crate) fn bridged(command: &str) -> Project {
    let project = Project::with(&[(".claude/settings.json", &settings("PreToolUse", "", command))]);
    project.run("migrate --to omp").success();
    project
}

/// The line in which omp's shim tells of a call.
pub(crate) fn call(project: &Project, id: usize, tool: &str) -> String {
    let event = json!({"type": "tool_call", "toolName": tool, "toolCallId": id.to_string(), "input": {"command": "ls"}});
    let agent = json!({"id": "s", "main": "s", "cwd": project.root});
    format!("{}\n", json!({"id": id, "message": {"agent": agent, "event": event}}))
}

pub(crate) struct Shim {
    bridge: Child,
    lines: Option<Lines<BufReader<ChildStdout>>>,
}

impl Shim {
    pub(crate) fn start(project: &Project) -> Self {
        Self::of(project.command(&HOOK.split(' ').collect::<Vec<_>>()))
    }

    pub(crate) fn of(mut command: std::process::Command) -> Self {
        let mut bridge = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { lines: bridge.stdout.take().map(|pipe| BufReader::new(pipe).lines()), bridge }
    }

    pub(crate) fn send(&mut self, line: &str) {
        self.bridge.stdin.as_mut().unwrap().write_all(line.as_bytes()).unwrap();
    }

    /// The next line. A question about the conversation is answered too.
    fn next(&mut self) -> Value {
        let line = self.lines.as_mut().unwrap().next().expect("the bridge has ended").unwrap();
        let line: Value = serde_json::from_str(&line).unwrap();
        if let Some(ask) = line.get("ask").filter(|_| self.bridge.stdin.is_some()) {
            self.send(&format!("{}\n", json!({"ask": ask, "reply": []})));
        }
        line
    }

    pub(crate) fn next_answer(&mut self) -> Value {
        std::iter::repeat_with(|| self.next()).find(|line| line.get("ask").is_none()).unwrap()
    }
}

impl Drop for Shim {
    fn drop(&mut self) {
        self.bridge.wait().unwrap();
    }
}

#[test]
fn sixty_four_events_are_under_way_at_once_and_each_gets_its_answer() {
    // No hook ends before all have begun.
    let project = bridged("touch began/$$; until [ -e go ]; do sleep 0.2; done; exit 2");
    std::fs::create_dir(project.path("began")).unwrap();
    let mut shim = Shim::start(&project);
    (0..64).for_each(|id| shim.send(&call(&project, id, "bash")));
    let answers: Vec<_> = std::thread::scope(|scope| {
        scope.spawn(|| {
            wait_for("64 hooks", || project.path("began").read_dir().unwrap().count() == 64);
            project.write("go", "");
        });
        (0..64).map(|_| shim.next_answer()).collect()
    });
    assert!(answers.iter().all(|line| line["answer"]["result"]["block"] == true));
    let ids: BTreeSet<_> = answers.iter().map(|line| line["id"].as_u64().unwrap()).collect();
    assert_eq!(ids, (0..64).collect());
}

#[test]
fn an_event_is_answered_even_if_the_shim_can_be_asked_nothing_more() {
    let project = bridged("echo no >&2; exit 2");
    for _ in 0..10 {
        let mut shim = Shim::start(&project);
        shim.send(&call(&project, 1, "bash"));
        shim.bridge.stdin.take();
        assert_holds(shim.next_answer().to_string(), &[r#""block":true"#, "no"]);
    }
}

#[test]
fn a_slow_hook_is_heard_out_after_stdin_has_closed() {
    let project = bridged("touch began; sleep 3; echo no >&2; exit 2");
    let mut shim = Shim::start(&project);
    shim.send(&call(&project, 1, "bash"));
    shim.next();
    wait_for("the hook", || project.has("began"));
    shim.bridge.stdin.take();
    assert_holds(shim.next_answer().to_string(), &[r#""block":true"#, "no"]);
    assert!(shim.bridge.wait().unwrap().success());
}

#[test]
fn a_bridge_that_nobody_hears_ends_its_hooks_and_does_not_report_success() {
    let project = bridged("echo $$ > hook; exec sleep 600");
    let mut shim = Shim::start(&project);
    shim.send(&call(&project, 1, "bash"));
    shim.next();
    wait_for("the hook", || project.has("hook") && project.read("hook").ends_with('\n'));
    shim.bridge.stdin.take();
    shim.lines.take();
    wait_for("the hook's end", || !is_running(&project.read("hook")));
    assert_eq!(shim.bridge.wait().unwrap().code(), Some(2));
}

#[test]
fn a_killed_bridge_leaves_no_hook_running_even_one_that_ignores_sigterm() {
    // The first call shows a hook that takes its time, and leaves a child that is meant to stay.
    let project = bridged(
        "if [ -e daemon ]; then trap '' TERM; sleep 600 & echo $! > child; echo $$ > hook; wait; \
         else sleep 600 >/dev/null 2>&1 & echo $! > daemon; sleep 1; fi",
    );
    let mut shim = Shim::start(&project);
    shim.send(&call(&project, 1, "bash"));
    shim.next_answer();
    shim.send(&call(&project, 2, "bash"));
    shim.next();
    wait_for("the hook", || project.has("hook") && project.read("hook").ends_with('\n'));
    shim.bridge.kill().unwrap();
    for process in ["hook", "child"] {
        wait_for(process, || !is_running(&project.read(process)));
    }
    let daemon = project.read("daemon");
    assert!(is_running(&daemon));
    project.program("/bin/sh").args(["-c", &format!("kill {daemon}")]).status().unwrap();
}
