//! What a person at a terminal meets: help, completions and colour.

use assert_cmd::assert::OutputAssertExt;

use crate::project::{BINARY, Project, assert_holds, settings, stdout};

#[test]
fn every_command_that_people_run_has_a_sentence_and_examples() {
    let project = Project::new();
    let help = stdout(&project.run("--help").success());
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands: Vec<_> = listed.map_while(|line| line.trim().split_once(' ')).collect();
    assert!(commands.len() > 10, "{help}");
    for (name, sentence) in
        commands.into_iter().filter(|(name, _)| !["help", "hook"].contains(name))
    {
        let help = stdout(&project.run(&format!("{name} --help")).success());
        assert_holds(help, &[sentence.trim(), "Examples:", &format!("  hookspan {name}")]);
    }
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    let project = Project::new();
    for shell in ["zsh", "fish"] {
        let script = stdout(&project.run(&format!("completions {shell}")).success());
        assert_holds(script, &["migrate", "allow-weaker", "min-score"]);
    }
    let script = r#"eval "$("$0" completions bash)"; COMP_WORDS=(hookspan migrate --allow-w); COMP_CWORD=2
        _hookspan hookspan --allow-w migrate; echo "${COMPREPLY[@]}""#;
    let offered = project.program("bash").args(["-c", script, BINARY]).assert().success();
    assert_eq!(stdout(&offered), "--allow-weaker\n");
}

#[test]
fn a_terminal_gets_colour_unless_no_color_is_set_and_a_pipe_never_does() {
    let project =
        Project::with(&[(".claude/settings.json", &settings("PreToolUse", "bash", "true"))]);
    for line in
        ["check", "list", "fire PreToolUse", "migrate --to omp --dry-run", "explain x", "-h"]
    {
        let is_coloured = |no_color: &str| {
            let mut terminal = project.program("python3");
            terminal.args(["-c", "import pty, sys; pty.spawn(sys.argv[1:])", BINARY]);
            terminal.args(line.split(' ')).env("TERM", "xterm").env("NO_COLOR", no_color);
            stdout(&terminal.assert().success()).contains('\x1b')
        };
        assert!(is_coloured("") && !is_coloured("1"), "{line}");
        let piped = project.run(line).get_output().clone();
        assert!(![piped.stdout, piped.stderr].concat().contains(&0x1b), "{line}");
    }
}
