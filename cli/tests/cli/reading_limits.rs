//! Deep and huge input gets a quick refusal or a right answer, in little memory.

use serde_json::json;

use crate::{
    project::{ARU_GUARD, OMP_GUARD, Project, assert_holds, settings, stderr, stdout},
    scenarios::FILE,
};

const SETTINGS: &str = ".claude/settings.json";
const MODULE: &str = ".omp/hooks/pre/a.ts";
const PLUGIN: &str = ".aru/plugins/a.py";
const DEEP: &str = "nested more than 500 deep";

fn nested(open: &str, close: &str, depth: usize) -> String {
    format!("x = {}1{}\n", open.repeat(depth), close.repeat(depth))
}

/// Lines that are past a limit in both languages, each with the limit.
fn excesses() -> Vec<(String, &'static str)> {
    vec![
        (nested("(", ")", 1_000), DEEP),
        // A bracket in a string hides the depth from whatever does not parse.
        (nested("[']',", "]", 15_000), DEEP),
        (nested("~", "", 99_000), DEEP),
        (nested("", "+1", 49_000), DEEP),
        (nested("", " .a", 49_000), DEEP),
        ("x = 1\n".repeat(40_000), "more than 100000 words"),
        (format!("x = '{}'\n", "a".repeat(2 << 20)), "larger than 1 MiB"),
    ]
}

/// `check` and `list` say why the file is not read, and `migrate` does not vouch for it.
fn assert_unread(project: &Project, why: &str) {
    assert_holds(stdout(&project.run_confined("check").success()), &["-not-read", why]);
    assert_holds(stderr(&project.run_confined("list").success()), &[why]);
    assert_holds(
        stdout(&project.run_confined("migrate --to claude").code(1)),
        &["not-readable", why],
    );
}

#[test]
fn a_module_that_is_past_a_limit_is_graded_unknown() {
    for (line, why) in excesses() {
        for (file, guard) in [(MODULE, OMP_GUARD), (PLUGIN, ARU_GUARD)] {
            assert_unread(&Project::with(&[(file, &format!("{line}{guard}"))]), why);
        }
    }
}

#[test]
fn a_module_that_would_take_too_long_is_given_up() {
    let shared = format!("function f() {{ {} }}", "a();".repeat(10_000));
    let registered = "pi.on('tool_call', f);".repeat(3000);
    for (file, text, why) in [
        (MODULE, nested("a<(b=", ")", 60), "too long to read"),
        (MODULE, format!("{shared} export default (pi) => {{ {registered} }}"), "handlers add up"),
    ] {
        assert_holds(
            stdout(&Project::with(&[(file, &text)]).run_confined("check").success()),
            &[why],
        );
    }
}

#[test]
fn a_module_with_an_import_past_a_limit_still_guards_and_is_not_detached() {
    let large = format!("x = '{}'", "a".repeat(2 << 20));
    for (files, event) in [
        (
            [
                (MODULE, &*format!("import '../b.js';\n{OMP_GUARD}")),
                (".omp/hooks/b.js", &*format!("var {large}")),
            ],
            "tool_call",
        ),
        (
            [(PLUGIN, &*format!("import _b\n{ARU_GUARD}")), (".aru/plugins/_b.py", &*large)],
            "tool.execute.before",
        ),
    ] {
        let project = Project::with(&files);
        assert_unread(&project, "larger than 1 MiB");
        assert_eq!(project.fire(event, json!({"command": "forbidden"}))["decision"], "deny");
        for line in ["migrate --to claude --detach", "export"] {
            assert_holds(stderr(&project.run(line).code(2)), &[files[1].0, "cannot be told"]);
        }
    }
}

#[test]
fn a_deep_or_long_module_within_the_limits_is_read_whole() {
    let handlers = "pi.on('turn_end', () => {});\n".repeat(300);
    let omp = format!("{}export default (pi) => {{ {handlers} }}", nested("[", "]", 400));
    let handlers = "    hooks.on('config')(print)\n".repeat(300);
    let aru = ARU_GUARD.replace("    return", &format!("{handlers}    return"));
    let project = Project::with(&[(MODULE, &omp), (PLUGIN, &(nested("[", "]", 150) + &aru))]);
    assert_holds(stdout(&project.run_confined("check").success()), &["no findings"]);
    assert_eq!(project.json("list", 0)["hooks"].as_array().unwrap().len(), 601);
}

#[test]
fn a_script_or_command_that_is_past_a_limit_hides_no_other_finding() {
    let shell = [
        nested("$(", ")", 50_000),
        nested("${a:-", "}", 40_000),
        "exit 1;".repeat(35_000),
        "./a;".repeat(60_000),
    ];
    let lines =
        excesses().into_iter().flat_map(|(line, _)| [("node", line.clone()), ("python3", line)]);
    let doubling =
        "def f(): return 1\n".to_owned() + &"def f():\n return f()\n return f()\n".repeat(60);
    for (program, text) in
        lines.chain([("python3", doubling)]).chain(shell.map(|text| ("sh", text)))
    {
        let inline = if program == "sh" { text.as_str() } else { "true" };
        let commands = [&format!(r#"{program} "$CLAUDE_PROJECT_DIR"/a"#), inline];
        let hooks = commands.map(|command| json!({"type": "command", "command": command}));
        let groups = json!({"hooks": {"PreToolUse": [{"matcher": "bash", "hooks": hooks}]}});
        let project = Project::with(&[(SETTINGS, &groups.to_string()), ("a", &text)]);
        assert_holds(stdout(&project.run_confined("check").code(1)), &["claude-dead-matcher"]);
    }
}

#[test]
fn yaml_that_is_deep_or_multiplies_itself_is_refused() {
    let aliases = |count, value: fn(usize) -> String| -> String {
        let rows = (1..count).map(|row| format!("a{row}: &a{row} {}\n", value(row - 1)));
        ["a0: &a0 x\n".to_owned()].into_iter().chain(rows).collect()
    };
    for (text, why) in [
        ("- ".repeat(200_000), "nested more than 128"),
        ("[".repeat(200_000), "config.yml:1:"),
        (
            aliases(10, |last| format!("{}*a{last}{}", "[".repeat(20), "]".repeat(20))),
            "nested more than 128",
        ),
        (aliases(60, |last| format!("[*a{last}, *a{last}]")), "more than 20000 values"),
        ("#".repeat(2 << 20), "larger than 1 MiB"),
    ] {
        let project = Project::with(&[(".omp/config.yml", &text), (MODULE, OMP_GUARD)]);
        assert_holds(stdout(&project.run_confined("check").code(1)), &[why]);
        for line in ["list", "migrate --to claude"] {
            assert_holds(stderr(&project.run_confined(line).code(2)), &[why]);
        }
    }
    let project =
        Project::with(&[(".omp/config.yml", "a: &a [b.ts]\nextensions: *a"), ("b.ts", OMP_GUARD)]);
    assert_eq!(project.json("list", 0)["hooks"][0]["source"], "b.ts");
}

#[test]
fn toml_and_cases_that_are_deep_or_huge_are_refused() {
    let project = Project::with(&[(SETTINGS, &settings("Stop", "", "true"))]);
    for (text, why) in [
        (nested("[", "]", 200_000), "recurs"),
        (nested("{a=", "}", 200_000), "recurs"),
        (format!("{}a = 1", "a.".repeat(200_000)), "recurs"),
        ("#".repeat(2 << 20), "larger than 1 MiB"),
    ] {
        project.write(FILE, text);
        for line in ["test".into(), format!("conformance --subject profile:{FILE}")] {
            assert_holds(stderr(&project.run_confined(&line).code(2)), &[FILE, why]);
        }
    }
    let write = json!({"write": "a", "content": "a".repeat(100_000), "repeat": 1_000_000});
    for (text, why) in [
        ("[".repeat(200_000), "recurs"),
        (json!({"steps": [write]}).to_string(), "more than 256 MiB"),
    ] {
        project.write("cases/claude/a/b.json", text);
        assert_holds(
            stderr(&project.run_confined("conformance --cases cases").code(2)),
            &["b.json", why],
        );
    }
    for line in ["conformance --merge /dev/zero", "conformance --baseline /dev/zero"] {
        assert_holds(stderr(&project.run_confined(line).code(2)), &["larger than 64 MiB"]);
    }
}

#[test]
fn endless_lists_of_plugins_or_of_silenced_codes_are_refused() {
    let project = Project::with(&[
        ("aru.json", &json!({"plugins": vec!["a"; 100_000]}).to_string()),
        (".hookspan-ignore", &"claude-exit-1\n".repeat(100_000)),
    ]);
    let ran = project.run_confined("check").code(2);
    assert_holds(stdout(&ran) + &stderr(&ran), &["more than 1000 plugins", "more than 1000 lines"]);
}
