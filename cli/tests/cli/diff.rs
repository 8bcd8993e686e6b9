//! `conformance --diff`.

use serde_json::{Value, json};

use crate::project::{Project, assert_holds, stderr, stdout};

const MARKUP: &str = "<img src=x>\n# [a](b)";

fn report(subject: &str, version: &str, cases: &[(&str, &str)]) -> String {
    let case = |(name, status): &(&str, &str)| {
        json!({
            "id": format!("claude/group/{name}"), "dialect": "claude", "subject": subject, "subject_version": version,
            "status": status, "level": "core", "scored": true, "requirement": "CLAUDE-EXIT-1", "shows": "", "seconds": 0,
            "mismatches": [{"expected": "nothing", "observed": MARKUP}],
        })
    };
    let cases: Value = cases.iter().map(case).collect();
    json!({"suite_version": env!("CARGO_PKG_VERSION"), "network": {"reach": "loopback"}, "cases": cases}).to_string()
}

fn reports() -> Project {
    Project::with(&[
        (
            "old",
            &report("one", "1.0", &[("a", "pass"), ("b", "fail"), ("c", "pass"), ("d", "pass")]),
        ),
        (
            "new",
            &report("two", "2.0", &[("a", "fail"), ("b", "pass"), ("c", "pass"), ("e", "pass")]),
        ),
    ])
}

#[test]
fn each_kind_of_change_is_shown_by_case_and_requirement_in_every_format() {
    let project = reports();
    let diff = project.json("conformance --diff old new", 1);
    let changes =
        diff["changes"].as_array().unwrap().iter().map(|one| json!([one["kind"], one["id"]]));
    let wanted = [("worse", "a"), ("better", "b"), ("appeared", "e"), ("went", "d")];
    assert!(
        changes.eq(wanted.map(|(kind, name)| json!([kind, format!("claude/group/{name}")]))),
        "{diff}"
    );
    assert_eq!(diff["requirements"]["CLAUDE-EXIT-1"]["worse"], 1);
    for format in ["text", "markdown"] {
        let text =
            stdout(&project.run(&format!("conformance --diff old new --format {format}")).code(1));
        let parts = [
            "one 1.0",
            "two 2.0",
            "Got worse: 1",
            "CLAUDE-EXIT-1: Exit 2",
            "a on two: pass, now fail",
        ];
        assert_holds(&text, &parts);
        assert!(
            !text.contains("\n# ") && (format == "text" || text.contains(r"\<img src=x\>")),
            "{text}"
        );
    }
    assert_eq!(project.json("conformance --diff new new", 0)["unchanged"], 4);
    project.run("list --format markdown").code(2);
}

#[test]
fn a_file_that_is_no_whole_report_is_named_and_one_of_another_suite_is_a_warning() {
    let project = reports();
    let whole = project.read("old");
    for (text, cause) in [
        (&whole[..90], "cut short"),
        ("", "cut short"),
        ("{}", "not a report"),
        ("pass", "not a report"),
    ] {
        project.write("bad", text);
        assert_holds(stderr(&project.run("conformance --diff old bad").code(2)), &["bad:", cause]);
    }
    project.write(
        "other",
        format!("\u{feff}{}\r\n", whole.replace(env!("CARGO_PKG_VERSION"), "9.0.0")),
    );
    assert_holds(
        stdout(&project.run("conformance --diff old other").success()),
        &["Warning", "other of suite 9.0.0"],
    );
    project.write("apart", report("one", "1.0", &[("z", "fail")]));
    assert_holds(stdout(&project.run("conformance --diff old apart")), &["no case in common"]);
}

#[test]
fn a_report_of_the_first_release_is_compared_and_merged() {
    let project = Project::copy_of("formats/1-92cfb2e");
    project.write(
        "now.json",
        project.json("conformance claude/timeouts/timed-out-guard", 0).to_string(),
    );
    let diff = project.json("conformance --diff report.json now.json", 0);
    assert_eq!(
        (&diff["changes"][0]["kind"], &diff["changes"][1]["kind"]),
        (&json!("better"), &json!("went"))
    );
    assert_eq!(diff["new"]["subjects"], json!([concat!("reference ", env!("CARGO_PKG_VERSION"))]));
    assert_holds(
        stdout(&project.run("conformance --merge report.json").code(1)),
        &["version unknown"],
    );
}
