//! Two versions of a stand-in for Claude Code.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::*;
use crate::install::CLAUDE;

fn stand_in(folder: &Path, binary: &Path, agent: &Tool) -> Suite {
    let package = folder.join(agent.version()).join("package");
    let about = json!({"name": "@anthropic-ai/claude-code", "version": agent.version()});
    fs::create_dir_all(&package).unwrap();
    fs::write(package.join("package.json"), about.to_string()).unwrap();
    fs::write(package.join("claude"), include_str!("stand_in.py")).unwrap();
    fs::set_permissions(package.join("claude"), fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", package.display(), std::env::var("PATH").unwrap());
    Suite { binary: binary.into(), path: path.into() }
}

#[test]
fn a_changed_behaviour_and_a_new_tool_are_both_found_and_the_version_cannot_be_adopted() {
    let folder = tempfile::tempdir().unwrap();
    let binary = crate::suite::build_binary("dev").unwrap();
    let (folder, group) = (folder.path(), folder.path().join("cases/claude/group"));
    fs::create_dir_all(&group).unwrap();
    for (name, status, outcome) in [("blocks", 2, "absent"), ("allows", 0, "exists")] {
        let case = json!({
            "format": 1, "shows": "A guard.", "requirement": "CLAUDE-EXIT-1", "level": "core", "confirmed": "1",
            "files": {"guard.sh": format!("#!/bin/sh\necho guard >> \"$TRACE\"; exit {status}")},
            "expect": [{"trace": ["guard"]}, {outcome: "ran"}],
        });
        fs::write(group.join(format!("{name}.json")), case.to_string()).unwrap();
    }
    let baseline = folder.join("baseline.tsv");
    fs::write(&baseline, "case\tresult\nclaude/group/blocks\tpass\n").unwrap();
    let findings = |version: &str| {
        let agents = ["1.0.0", version].map(|version| CLAUDE.at(version).unwrap());
        let suites = agents.map(|agent| stand_in(folder, &binary, agent));
        let play = || {
            let mut play = suites[1].bridged("claude", agents[1])?;
            play.arg("--cases").arg(folder.join("cases"));
            Ok(play)
        };
        let cases =
            cases::compare("Cases", &suites[1], &play, &baseline, agents, &folder.join("run"));
        let sections = vec![cases.unwrap(), tools::compare("Tools", &suites, agents).unwrap()];
        Findings { sections, is_whole: true }
    };

    let same = findings("1.0.1");
    assert!(!same.has_any() && adopt::require_sound(&same).is_ok(), "{}", same.to_markdown());
    assert!(adopt::require_sound(&Findings { is_whole: false, ..same }).is_err());

    let changed = findings("2.0.0");
    let report = changed.to_markdown();
    for wanted in
        ["claude/group/blocks on claude: pass, now fail", "CLAUDE-EXIT-1", "new tool: Terminal"]
    {
        assert!(report.contains(wanted), "{report}");
    }
    assert!(!report.contains("allows") && adopt::require_sound(&changed).is_err(), "{report}");
}

#[test]
fn a_comparison_that_cannot_be_made_is_a_finding_and_a_version_is_no_path() {
    let failed = Section::or_failure("Tools", Err(anyhow::anyhow!("it\n# crashed")));
    assert_eq!((failed.is_worse, &*failed.text), (true, "    not compared: it # crashed\n"));
    assert!(CLAUDE.at("../1").is_err() && CLAUDE.at("").is_err());
}
