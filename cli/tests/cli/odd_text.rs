//! Quotes, substitutions, newlines, markup and other alphabets stay text, in names, matchers and reasons.

use serde_json::{Value, json};

use crate::{
    project::{ARU_GUARD, OMP_GUARD, Project, assert_holds, settings, stdout},
    scenarios::FILE,
};

const ODD: &str = "é✓ it's \"$(touch ran)\" `touch ran` <b>&%\n::error::x";
const SETTINGS: &str = ".claude/settings.json";

fn module() -> String {
    format!(".omp/hooks/pre/{ODD}.ts")
}

fn plugin() -> String {
    format!(".aru/plugins/{ODD}.py")
}

fn matcher() -> String {
    format!("Bash|{ODD}")
}

/// A guard of each system, with the text in the project's path, the files' names, the matcher and the reasons.
fn project() -> Project {
    let project = Project::named(ODD);
    let command = r#"! grep -q forbidden || { cat "$CLAUDE_PROJECT_DIR"/reason >&2; exit 2; }"#;
    project.write(SETTINGS, settings("PreToolUse", &matcher(), command));
    project.write("reason", ODD);
    project.write(&module(), OMP_GUARD.replace("\"omp says no\"", &json!(ODD).to_string()));
    project.write(&plugin(), ARU_GUARD.replace("\"aru says no\"", &json!(ODD).to_string()));
    project
}

fn assert_nothing_ran(project: &Project) {
    assert_eq!(project.tree().into_keys().find(|path| path.ends_with("ran")), None);
}

fn texts<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().filter_map(|item| item[key].as_str()).collect()
}

#[test]
fn migrate_and_list_keep_names_and_matchers_whole_and_on_their_line() {
    let project = project();
    let before = project.tree();
    for line in
        ["list", "migrate -v --to claude,aru,omp", "migrate -v --to claude,aru,omp --detach"]
    {
        let printed = stdout(&project.run(line).success());
        let place = |file: String| match line.ends_with("--detach") {
            true => format!(".hookspan{}", &file[4..]),
            false => file,
        };
        assert_holds(&printed, &[&place(module()).replace('\n', "\\n")]);
        assert!(!printed.contains("\n::"), "{printed}");
        let hooks = &project.json(line, 0)["hooks"];
        let sources = texts(hooks, "source");
        assert!(
            [module(), plugin()].map(place).iter().all(|it| sources.contains(&&**it)),
            "{sources:?}"
        );
        assert_eq!(texts(hooks, "matcher")[0], matcher());
    }
    project.run("status").success();
    project.run("migrate --undo").success();
    assert_eq!(project.tree(), before);
}

#[test]
fn a_reason_arrives_whole_through_fire_test_and_a_registration() {
    let project = project();
    let fired = project.fire("PreToolUse", json!({"command": "forbidden"}));
    let reasons = texts(&fired["hooks"], "reason");
    assert!(reasons.len() == 3 && reasons.iter().all(|reason| reason.contains(ODD)), "{fired}");
    let printed =
        stdout(&project.run(r#"fire PreToolUse --input {"command":"forbidden"}"#).success());
    assert_holds(printed, &ODD.lines().collect::<Vec<_>>());

    project.run("test --init").success();
    let test = format!(
        "[[test]]\nname = {0}\nrun = 'forbidden'\nexpect = 'denied'\nsees = {0}\n",
        json!(ODD)
    );
    project.write(FILE, project.read(FILE) + &test);
    assert_eq!(texts(&project.json("test", 0)["tests"], "name").last(), Some(&ODD));

    project.run("migrate --from omp --to claude --detach").success();
    let registered: Value = serde_json::from_str(&project.read(SETTINGS)).unwrap();
    let raise = |event: &str| {
        let group = registered["hooks"][event].as_array().unwrap().last().unwrap();
        let mut shell = assert_cmd::Command::from_std(project.program("/bin/sh"));
        shell.args(["-c", group["hooks"][0]["command"].as_str().unwrap()]);
        shell
            .env("CLAUDE_PROJECT_DIR", &project.root)
            .env("CLAUDE_PID", std::process::id().to_string());
        let payload = json!({
            "session_id": "s", "cwd": project.root, "hook_event_name": event, "reason": "other",
            "tool_name": "Bash", "tool_input": {"command": "forbidden"},
        });
        stdout(&shell.write_stdin(payload.to_string()).assert().success())
    };
    let answer: Value = serde_json::from_str(&raise("PreToolUse")).unwrap();
    raise("SessionEnd");
    assert_eq!(answer["hookSpecificOutput"]["permissionDecisionReason"], ODD);
    assert_nothing_ran(&project);
}

#[test]
fn each_format_of_check_spells_a_name_and_a_message_in_its_own_way() {
    let project = Project::named(ODD);
    project.write(&module(), OMP_GUARD.replace("\"tool_call\"", &json!(ODD).to_string()));
    let printed = |format: &str| stdout(&project.run(&format!("check --format {format}")).code(1));

    let text = printed("text");
    assert!(text.contains(&module().replace('\n', "\\n")) && !text.contains("\n::"), "{text}");

    let found = &project.json("check", 1)["diagnostics"][0];
    assert_eq!(
        (&found["file"], &found["message"]),
        (&json!(module()), &json!(format!("`{ODD}` is not an event")))
    );

    let sarif: Value = serde_json::from_str(&printed("sarif")).unwrap();
    let result = &sarif["runs"][0]["results"][0];
    assert_holds(result["message"]["text"].as_str().unwrap(), &[ODD]);
    assert_eq!(
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        ".omp/hooks/pre/%C3%A9%E2%9C%93%20it%27s%20%22%24%28touch%20ran%29%22%20%60touch%20ran%60%20%3Cb%3E%26%25%0A%3A%3Aerror%3A%3Ax.ts"
    );

    let github = printed("github");
    assert_eq!(github.lines().count(), 2, "{github}");
    assert_holds(
        github,
        &["<b>&%25%0A%3A%3Aerror%3A%3Ax.ts,line=2,", "<b>&%25%0A::error::x` is not an event"],
    );
    assert_nothing_ran(&project);
}

#[test]
fn the_reports_of_conformance_escape_a_cases_name_and_words() {
    let project = Project::new();
    let case = json!({
        "format": 1, "shows": format!("{ODD}\x1b[2J"), "requirement": ODD, "level": "core", "confirmed": "1",
        "folder": ODD, "expect": [{"trace": [ODD]}],
    });
    project.write(&format!("cases/claude/{ODD}/{ODD}.json"), case.to_string());
    let printed =
        stdout(&project.run("conformance --cases cases --html a.html --junit a.xml").code(1));
    assert!(printed.contains("\\u{1b}[2J") && !printed.contains('\x1b'), "{printed}");

    let html = project.read("a.html");
    let xml = project.read("a.xml");
    assert_holds(&html, &["é✓ it&#39;s &#34;$(touch ran)&#34; `touch ran` &#60;b&#62;&#38;%"]);
    assert_holds(&xml, &["é✓ it&apos;s &quot;$(touch ran)&quot; `touch ran` &lt;b&gt;&amp;%"]);
    assert!([html, xml].iter().all(|report| !report.contains("<b>&%")));
    assert_nothing_ran(&project);
}
