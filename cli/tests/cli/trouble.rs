//! When hookspan itself fails during a session, no gate opens and the user can still get out.

use std::{fs, process::Stdio, thread, time::Duration};

use assert_cmd::assert::OutputAssertExt;
use serde_json::json;

use crate::{
    hook::{ARU_COUNTER, Agent, OMP_COUNTER, bridged as bridged_to_claude, worker_folder},
    project::{ARU_GUARD, BINARY, OMP_GUARD, Project, assert_holds, settings, wait_for},
    stream::{HOOK, Shim, bridged, call},
};

const GUARD: &str = "echo guarded >&2; exit 2";
const SETTINGS: &str = ".claude/settings.json";

/// The bridge's answer to one call, and whether it blocks.
fn ask(shim: &mut Shim, project: &Project) -> (bool, String) {
    shim.send(&call(project, 1, "bash"));
    let mut all = String::new();
    loop {
        let line = shim.next_answer();
        all += &line.to_string();
        if line.get("id").is_some() {
            return (all.contains(r#""block":true"#), all);
        }
    }
}

/// Lets the bridge's last reading go stale.
fn pause() {
    thread::sleep(Duration::from_millis(1100));
}

#[test]
fn no_call_passes_when_descriptors_run_short() {
    let hooks: Vec<_> = (0..4)
        .map(|n| json!({"type": "command", "command": format!("sleep 0.2; exit {} # {n}", n / 3 * 2)}))
        .collect();
    let all = json!({"hooks": {"PreToolUse": [{"hooks": hooks}]}});
    let project = Project::with(&[(SETTINGS, &all.to_string())]);
    project.run("migrate --to omp").success();
    let mut confined = project.program("/bin/sh");
    confined.args(["-c", &format!(r#"ulimit -n 64; exec "$0" {HOOK}"#), BINARY]);
    let mut shim = Shim::of(confined);
    (0..24).for_each(|id| shim.send(&call(&project, id, "bash")));
    let lines = std::iter::repeat_with(|| shim.next_answer());
    for answer in lines.filter(|line| line.get("id").is_some()).take(24) {
        assert_holds(answer.to_string(), &[r#""block":true"#]);
    }
}

#[test]
fn a_project_that_is_renamed_blocks_and_says_so() {
    let project = bridged("true");
    let mut shim = Shim::start(&project);
    assert!(!ask(&mut shim, &project).0);
    fs::rename(&project.root, project.root.with_file_name("renamed")).unwrap();
    assert!(ask(&mut shim, &project).0);
    pause();
    assert!(ask(&mut shim, &project).0);
}

#[test]
fn a_file_that_an_editor_has_emptied_keeps_its_hooks_until_it_is_written() {
    let project = bridged(GUARD);
    let mut shim = Shim::start(&project);
    assert!(ask(&mut shim, &project).0);
    pause();
    project.write(SETTINGS, "");
    assert_holds(ask(&mut shim, &project).1, &["guarded"]);
    project.write(SETTINGS, settings("PreToolUse", "", "echo edited >&2; exit 2"));
    assert_holds(ask(&mut shim, &project).1, &["edited"]);
    pause();
    project.write(SETTINGS, "{}");
    assert!(!ask(&mut shim, &project).0);
}

#[test]
fn after_a_checkout_the_guards_go_on_and_the_advised_undo_ends_them() {
    let project = bridged(GUARD);
    let mut shim = Shim::start(&project);
    assert!(ask(&mut shim, &project).0);
    [".hookspan", ".omp"]
        .iter()
        .for_each(|folder| fs::remove_dir_all(project.path(folder)).unwrap());
    pause();
    let advice = "migrate --to omp --scope project --undo";
    assert_holds(ask(&mut shim, &project).1, &["guarded", "goes on running its hooks", advice]);

    fs::remove_dir_all(project.path(".claude")).unwrap();
    pause();
    let advice = "migrate --from claude --to omp --scope project --undo";
    assert_holds(ask(&mut shim, &project).1, &["is gone", advice]);
    project.run(advice).success();
    let (blocks, answer) = ask(&mut shim, &project);
    assert!(!blocks && answer.contains("was undone"), "{answer}");
}

#[test]
fn an_undo_ends_a_running_bridge_but_excuses_no_later_loss_of_the_manifest() {
    let project = bridged(GUARD);
    let mut shim = Shim::start(&project);
    assert!(ask(&mut shim, &project).0);
    project.run("migrate --undo").success();
    pause();
    assert!(!ask(&mut shim, &project).0);

    project.run("migrate --to omp").success();
    fs::remove_file(project.path(".hookspan/omp.json")).unwrap();
    assert_holds(ask(&mut Shim::start(&project), &project).1, &["the manifest is missing"]);
}

#[test]
fn a_module_keeps_its_state_when_its_file_goes_and_when_another_comes() {
    for (counter, other) in [
        (OMP_COUNTER, (".omp/hooks/pre/new.ts", OMP_GUARD)),
        (ARU_COUNTER, (".aru/plugins/new.py", ARU_GUARD)),
    ] {
        let project = bridged_to_claude(&[counter]);
        let agent = Agent::start(&project);
        assert!(!agent.blocks("ls"));
        project.write(other.0, other.1);
        assert!(!agent.blocks("ls"));
        fs::remove_dir_all(project.path(&counter.0[..4])).unwrap();
        assert_holds(agent.send("PreToolUse", "ls", |_| {}).1, &["third"]);
        assert_holds(agent.send("PreToolUse", "forbidden", |_| {}).1, &["says no"]);
    }
}

#[test]
fn a_module_that_hangs_as_it_loads_is_named_and_is_tried_again_once_it_is_saved() {
    let hanging = [
        (
            ".omp/hooks/pre/hang.ts",
            "appendFileSync('loads', 'x'); for (;;);\nimport { appendFileSync } from 'node:fs';\n",
            OMP_GUARD,
        ),
        (".aru/plugins/hang.py", "open('loads', 'a').write('x')\nwhile True: pass\n", ARU_GUARD),
    ];
    for (file, hang, guard) in hanging {
        let project = bridged_to_claude(&[(file, &format!("{hang}{guard}"))]);
        let agent = Agent::start(&project);
        for _ in 0..2 {
            let impatient =
                |bridge: &mut assert_cmd::Command| _ = bridge.env("HOOKSPAN_LOAD_SECONDS", "4");
            let (_, printed) = agent.send("PreToolUse", "ls", impatient);
            assert_holds(printed, &["deny", &format!("{file} did not finish loading")]);
        }
        assert_eq!(project.read("loads"), "x");
        project.write(file, guard);
        assert!(!agent.blocks("ls") && agent.blocks("forbidden"));
    }
}

#[test]
fn what_a_module_prints_does_not_fill_the_disk() {
    let noisy = ARU_GUARD.replace("        if ", "        print('x' * 5_000_000)\n        if ");
    let project = bridged_to_claude(&[(".aru/plugins/noisy.py", &noisy)]);
    let agent = Agent::start(&project);
    assert!(!agent.blocks("ls") && !agent.blocks("ls"));
    assert!(worker_folder(&project).join("log").metadata().unwrap().len() <= 1 << 20);
}

/// A Python that has the standard library alone.
fn bare_python(project: &Project) -> String {
    project
        .program("python3")
        .args(["-m", "venv", "--without-pip"])
        .arg(project.path("~/bare"))
        .assert()
        .success();
    project.path("~/bare/bin/python3").display().to_string()
}

/// Guards that import one of Aru's own dependencies, at the top and in the handler.
fn importing_guards() -> [String; 2] {
    [
        format!("import pathspec\n{ARU_GUARD}"),
        ARU_GUARD.replace("        if ", "        import pathspec\n        if "),
    ]
}

#[test]
fn a_package_that_the_workers_python_lacks_blocks_and_status_names_it() {
    for guard in importing_guards() {
        let project = bridged_to_claude(&[(".aru/plugins/guard.py", &guard)]);
        let python = bare_python(&project);
        let agent = Agent::start(&project);
        let call = || {
            agent.send("PreToolUse", "ls", |bridge| _ = bridge.env("HOOKSPAN_PYTHON", &python)).1
        };
        assert_holds(call(), &["deny", "pathspec", "Install that for"]);
        let status = project.command(&["status"]).env("HOOKSPAN_PYTHON", &python).assert().code(1);
        assert_holds(
            crate::project::stdout(&status),
            &["this gate cannot start: it imports `pathspec`"],
        );

        let install = "import site; open(site.getsitepackages()[0] + '/pathspec.py', 'w')";
        project.program(&python).args(["-c", install]).assert().success();
        assert_eq!(call(), "");
    }
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn a_plugin_can_import_what_an_installed_aru_has() {
    for guard in importing_guards() {
        let project = bridged_to_claude(&[(".aru/plugins/guard.py", &guard)]);
        let agent = Agent::start(&project);
        assert!(!agent.blocks("ls"));
        assert_holds(agent.send("PreToolUse", "forbidden", |_| {}).1, &["aru says no"]);
        project.run("status").success();
    }
}

#[test]
fn a_version_manager_sees_the_projects_choice_of_python() {
    let project = bridged_to_claude(&[(".aru/plugins/guard.py", ARU_GUARD)]);
    project.write(".python-version", bare_python(&project));
    project.write(
        "~/shims/python3",
        "#!/bin/sh\nread -r python < .python-version\nexec \"$python\" \"$@\"\n",
    );
    let shim = project.path("~/shims/python3");
    let (_, printed) = Agent::start(&project)
        .send("PreToolUse", "forbidden", |bridge| _ = bridge.env("HOOKSPAN_PYTHON", &shim));
    assert_holds(printed, &["aru says no"]);
}

#[test]
fn an_http_guard_behind_a_private_authority_is_reached() {
    const SERVER: &str = r#"import http.server, ssl
class Guard(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        body = b'{"decision": "block", "reason": "guarded"}'
        self.send_response(200); self.send_header("content-length", len(body)); self.end_headers(); self.wfile.write(body)
server, context = http.server.HTTPServer(("127.0.0.1", 0), Guard), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("server.pem", "server.key")
server.socket, server.timeout = context.wrap_socket(server.socket, server_side=True), 60
print(server.server_port, file=open("port", "w"), flush=True)
for _ in range(3): server.handle_request()
"#;
    let project = Project::new();
    let make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    let server = "-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    let script = format!(
        "{make} -subj /CN=ca -keyout ca.key -out ca.pem && {make} -subj /CN=guard -keyout server.key -out server.pem {server}"
    );
    project.program("/bin/sh").args(["-c", &script]).assert().success();
    let mut server =
        project.program("python3").args(["-c", SERVER]).stderr(Stdio::null()).spawn().unwrap();
    wait_for("the server", || project.has("port") && project.read("port").ends_with('\n'));
    let hook = json!({"type": "http", "url": format!("https://127.0.0.1:{}/", project.read("port").trim())});
    project.write(SETTINGS, json!({"hooks": {"PreToolUse": [{"hooks": [hook]}]}}).to_string());
    for (variable, decision) in
        [("UNRELATED", "none"), ("NODE_EXTRA_CA_CERTS", "deny"), ("SSL_CERT_FILE", "deny")]
    {
        let fired =
            project.command(&["fire", "PreToolUse"]).env(variable, project.path("ca.pem")).assert();
        assert_holds(crate::project::stdout(&fired), &[&format!("decision: {decision}")]);
    }
    server.wait().unwrap();
}

#[test]
fn the_user_is_told_when_a_cleaner_has_cost_the_modules_their_state() {
    let project = bridged_to_claude(&[ARU_COUNTER]);
    let agent = Agent::start(&project);
    assert_eq!(agent.send("PreToolUse", "ls", |_| {}).1, "");
    fs::remove_dir_all(worker_folder(&project)).unwrap();
    assert_holds(agent.send("PreToolUse", "ls", |_| {}).1, &["have lost their state"]);
}
