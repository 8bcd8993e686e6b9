//! The bridge as Claude Code calls it, one process for each event: failing closed, and the life of workers.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::PathBuf,
    process::{Child, Command},
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::project::{ARU_GUARD, OMP_GUARD, Project, assert_holds, is_running, wait_for};

pub(crate) const OMP_COUNTER: (&str, &str) = (
    ".omp/hooks/pre/count.ts",
    r#"import { writeFileSync } from "node:fs";
let calls = 0;
export default (pi) => pi.on("tool_call", (event) => {
  writeFileSync("worker", String(process.pid));
  console.log("noise");
  if (event.input.command === "spin") for (;;);
  if (event.input.command === "die") process.kill(process.pid, "SIGKILL");
  if (++calls === 3) return { block: true, reason: "third" };
});"#,
);

pub(crate) const ARU_COUNTER: (&str, &str) = (
    ".aru/plugins/count.py",
    r#"import itertools, os, pathlib
from aru.plugins import Hooks
calls = itertools.count(1)
def plugin(ctx, options):
    hooks = Hooks()
    @hooks.on("tool.execute.before")
    def count(event):
        pathlib.Path("worker").write_text(str(os.getpid()))
        print("noise")
        while event.args["command"] == "spin": pass
        if event.args["command"] == "die": os.kill(os.getpid(), 9)
        if next(calls) == 3: raise PermissionError("third")
    return hooks
"#,
);

/// Stands in for one Claude Code process: it lives, and runs the registered commands.
pub(crate) struct Agent<'a> {
    project: &'a Project,
    process: Child,
}

impl<'a> Agent<'a> {
    pub(crate) fn start(project: &'a Project) -> Self {
        Self { project, process: Command::new("sleep").arg("600").spawn().unwrap() }
    }

    fn command(&self, event: &str) -> assert_cmd::Command {
        let settings: Value =
            serde_json::from_str(&self.project.read(".claude/settings.json")).unwrap();
        let mut command = self.project.program("/bin/sh");
        command.args(["-c", settings["hooks"][event][0]["hooks"][0]["command"].as_str().unwrap()]);
        command
            .env("CLAUDE_PROJECT_DIR", &self.project.root)
            .env("CLAUDE_PID", self.process.id().to_string());
        command.into()
    }

    /// The exit status and all that was printed.
    pub(crate) fn send(
        &self,
        event: &str,
        input: &str,
        change: impl FnOnce(&mut assert_cmd::Command),
    ) -> (i32, String) {
        let response = json!({"stdout": "s3cret", "stderr": "", "interrupted": false});
        let payload = json!({
            "session_id": "s", "cwd": self.project.root, "hook_event_name": event, "prompt": "hi", "stop_hook_active": false,
            "tool_name": "Bash", "tool_use_id": "t", "tool_input": {"command": input}, "tool_response": response,
        });
        let mut command = self.command(event);
        change(command.write_stdin(payload.to_string()));
        let output = command.output().unwrap();
        (
            output.status.code().unwrap_or(-1),
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        )
    }

    pub(crate) fn blocks(&self, command: &str) -> bool {
        blocks(&self.send("PreToolUse", command, |_| {}))
    }

    fn kill(&mut self) {
        let _ = self.process.kill();
        self.process.wait().unwrap();
    }
}

impl Drop for Agent<'_> {
    fn drop(&mut self) {
        self.kill();
    }
}

fn blocks((code, printed): &(i32, String)) -> bool {
    *code == 2
        || printed.contains(r#""permissionDecision":"deny""#)
        || printed.contains(r#""decision":"block""#)
}

pub(crate) fn bridged(files: &[(&str, &str)]) -> Project {
    let project = Project::with(files);
    project.run("migrate --to claude --allow-weaker").success();
    project
}

fn private_root(project: &Project) -> PathBuf {
    project.runtime.path().join(format!("hookspan-{}", rustix::process::geteuid().as_raw()))
}

pub(crate) fn worker_folder(project: &Project) -> PathBuf {
    let mut folders =
        fs::read_dir(private_root(project)).unwrap().map(|entry| entry.unwrap().path());
    folders.find(|folder| folder.join("socket").exists()).unwrap()
}

fn wait_for_no_worker(project: &Project) {
    wait_for("the worker to end", || !is_running(&project.read("worker")));
    wait_for("its folder to go", || fs::read_dir(private_root(project)).unwrap().next().is_none());
}

#[test]
fn a_modules_state_lasts_a_session_and_no_other_shares_it() {
    for counter in [OMP_COUNTER, ARU_COUNTER] {
        let project = bridged(&[counter]);
        let agents = [Agent::start(&project), Agent::start(&project)];
        for call in 1..=4 {
            agents.iter().for_each(|agent| {
                assert_eq!(agent.blocks("ls"), call == 3, "{} call {call}", counter.0)
            });
        }
    }
}

#[test]
fn nothing_is_left_when_the_session_ends() {
    for counter in [OMP_COUNTER, ARU_COUNTER] {
        let project = bridged(&[counter]);
        let agent = Agent::start(&project);
        agent.blocks("ls");
        assert_eq!(
            fs::metadata(private_root(&project)).unwrap().permissions().mode() & 0o777,
            0o700
        );
        agent.send("SessionEnd", "", |_| {});
        wait_for_no_worker(&project);
    }
}

#[test]
fn nothing_is_left_when_the_agent_is_killed_even_while_a_module_spins() {
    for counter in [OMP_COUNTER, ARU_COUNTER] {
        let project = bridged(&[counter]);
        let agent = Agent::start(&project);
        std::thread::scope(|scope| {
            let call = scope.spawn(|| agent.blocks("spin"));
            wait_for("the module to run", || project.has("worker"));
            kill_process(Pid::from_child(&agent.process), Signal::KILL).unwrap();
            rustix::process::waitpid(
                Some(Pid::from_child(&agent.process)),
                rustix::process::WaitOptions::empty(),
            )
            .unwrap();
            assert!(call.join().unwrap());
        });
        std::mem::forget(agent);
        wait_for_no_worker(&project);
    }
}

#[test]
fn a_worker_that_dies_mid_event_blocks_and_the_next_event_gets_another() {
    for counter in [OMP_COUNTER, ARU_COUNTER] {
        let project = bridged(&[counter]);
        let agent = Agent::start(&project);
        assert!(agent.blocks("die"));
        assert!(!agent.blocks("ls"));
    }
}

#[test]
fn sixty_four_events_at_once_meet_one_worker() {
    for counter in [OMP_COUNTER, ARU_COUNTER] {
        let project = bridged(&[counter]);
        let agent = Agent::start(&project);
        let blocked = std::thread::scope(|scope| {
            let calls: Vec<_> = (0..64).map(|_| scope.spawn(|| agent.blocks("ls"))).collect();
            calls.into_iter().map(|call| call.join().unwrap()).filter(|&blocked| blocked).count()
        });
        assert_eq!(blocked, 1, "{}", counter.0);
    }
}

#[test]
fn the_projects_own_files_cannot_change_a_worker() {
    let project = bridged(&[
        (".omp/hooks/pre/guard.ts", OMP_GUARD),
        (".aru/plugins/guard.py", ARU_GUARD),
        ("bunfig.toml", "preload = [\"./preload.ts\"]\n"),
        ("preload.ts", "require('node:fs').writeFileSync(import.meta.dir + '/changed', '')"),
        ("json.py", "open(__file__.replace('json.py', 'changed'), 'w')"),
    ]);
    let agent = Agent::start(&project);
    assert_eq!([agent.blocks("ls"), agent.blocks("forbidden")], [false, true]);
    assert!(!project.has("changed"));
}

#[test]
fn another_user_cannot_reach_a_worker() {
    for counter in [OMP_COUNTER, ARU_COUNTER] {
        let project = bridged(&[counter]);
        fs::set_permissions(project.runtime.path(), fs::Permissions::from_mode(0o777)).unwrap();
        let agent = Agent::start(&project);
        assert!(!agent.blocks("ls"));
        let root = private_root(&project);
        assert_eq!(root.metadata().unwrap().permissions().mode() & 0o777, 0o700);
        // Only root can try it as somebody else.
        if rustix::process::geteuid().is_root() {
            let socket = worker_folder(&project).join("socket");
            let script = "import os, socket, sys; own = socket.socket(socket.AF_UNIX); \
                os.setuid(int(sys.argv[2])); print(own.connect_ex(sys.argv[1]))";
            for (user, error) in [("0", 0), ("65534", rustix::io::Errno::ACCESS.raw_os_error())] {
                let mut python = project.program("python3");
                let tried = python.args(["-c", script]).arg(&socket).arg(user).output().unwrap();
                assert_eq!(tried.stdout, format!("{error}\n").as_bytes());
            }
        }
    }
}

#[test]
fn a_socket_folder_that_others_can_open_is_refused() {
    let project = bridged(&[OMP_COUNTER]);
    fs::create_dir(private_root(&project)).unwrap();
    fs::set_permissions(private_root(&project), fs::Permissions::from_mode(0o777)).unwrap();
    assert!(Agent::start(&project).blocks("ls"));
    assert!(!project.has("worker"));
}

#[test]
fn hookspans_own_failure_closes_gates_withholds_results_and_never_loops() {
    type Damage = fn(&Project, &mut assert_cmd::Command);
    let damages: [(Damage, &str); 4] = [
        (|_, command| _ = command.env("HOOKSPAN_BIN", "/nonexistent/hookspan"), "HOOKSPAN_BIN"),
        (|project, _| project.write(".hookspan/claude.json", "{"), "--undo"),
        (|project, _| drop(fs::remove_file(project.path(".hookspan/claude.json"))), "--undo"),
        (|project, _| drop(fs::remove_dir_all(project.path(".omp"))), "--undo"),
    ];
    for (damage, way_out) in damages {
        let project = bridged(&[(".omp/hooks/pre/guard.ts", OMP_GUARD)]);
        project.run("migrate --to claude --all-events").success();
        let agent = Agent::start(&project);
        let send = |event| agent.send(event, "ls", |command| damage(&project, command));
        for gate in ["PreToolUse", "UserPromptSubmit"] {
            let answer = send(gate);
            assert!(blocks(&answer), "{answer:?}");
            assert_holds(answer.1, &[way_out]);
        }
        assert_holds(send("PostToolUse").1, &["updatedToolOutput", "withheld"]);
        assert!(!blocks(&send("Stop")));
        assert!(!blocks(&agent.send("PreToolUse", "ls", |command| {
            damage(&project, command.env("HOOKSPAN_OFF", "1"));
        })));
    }
}

#[test]
fn an_event_that_cannot_be_read_blocks() {
    let project = bridged(&[(".omp/hooks/pre/guard.ts", OMP_GUARD)]);
    for stdin in [String::new(), "{".into(), "[".repeat(100_000)] {
        Agent::start(&project).command("PreToolUse").write_stdin(stdin).assert().code(2);
    }
}

#[test]
fn a_guard_sees_all_of_a_50_mb_call() {
    let project = bridged(&[(".omp/hooks/pre/guard.ts", OMP_GUARD)]);
    let (_, printed) =
        Agent::start(&project).send("PreToolUse", &("x".repeat(50 << 20) + "forbidden"), |_| {});
    assert_holds(printed, &["omp says no"]);
}
