//! Makes a case of many `if` rules and many calls from a seed. No call runs: a last hook blocks each.

use fastrand::Rng;
use serde_json::{Value, json};

/// The file in which hooks note `RULE CALL`, both by number.
pub(super) const NOTES: &str = "ran";
/// What the hook without a rule notes in place of a rule's number.
pub(super) const ANY: &str = "any";
/// Calls are numbered from here, so that a number has three digits and does as a timeout.
pub(super) const FIRST: usize = 100;

const COMMANDS: usize = 60;
const WRITES: usize = 30;
const RULES_OF_EACH: usize = 8;

/// Every agent passes on a command's timeout and a file's content, so those carry the call's number.
const NOTE: [&str; 3] = [
    "#!/bin/sh",
    r#"call=$(grep -o 'call-[0-9]*\|"timeout":[0-9]*' | tr -dc 0-9 | cut -c1-3)"#,
    r#"echo "$1 $call" >> "$CLAUDE_PROJECT_DIR/ran""#,
];

// The parts are listed with `¦` between them.
const COMMAND_RULES: &str = "touch *¦touch:*¦touch a¦touch*¦* a¦touch a *¦echo *¦true¦sudo *¦env *¦\
    xargs *¦touch -c *¦*touch*¦touch * b¦nice *¦touch a:*";
const SIMPLE: &str = "touch a¦touch a b¦touch¦touch -c a¦\"touch\" 'a'¦touch  a¦echo a¦echo touch a¦\
    true¦Touch a¦/bin/touch a¦touch a > f¦to\\uch a¦2>&1 touch a¦touched a";
const WRAPPERS: &str = "sudo¦sudo -u root¦sudo -nE --¦doas¦env¦env A=1¦env -i -u B¦/usr/bin/env¦\
    command¦command -p¦exec¦builtin¦xargs¦xargs -n1¦xargs -I {}¦xargs -0 -P 2¦nohup¦time¦nice¦\
    nice -n 5¦ionice -c 3¦setsid¦stdbuf -oL¦timeout 5¦timeout -s KILL 5¦flock lock¦flock -w 1 lock¦\
    taskset 1¦chrt -i 0¦strace -o log¦unshare¦A=1¦eval¦busybox¦npx";
const AROUND: &str = "%¦%¦%¦%¦true && %¦% || true¦echo a | %¦%; true¦(%)¦% &¦true\n%¦! %¦\
    if true; then %; fi¦for x in a; do %; done¦% # note¦cd locked && %";
/// Shell that hookspan need not see through: it may run a hook that Claude Code skips.
pub(super) const INTRICATE: &str = "echo $(%)¦echo `%`¦echo \"$(%)\"¦{ %; }¦f() { %; }¦cat <(%)¦% $A¦% \"$A\"¦\
    % {a,b}¦% <<END\na\nEND¦% <<'END'\na\nEND¦case a in a) %;; esac¦% a\\ b¦% > $F";

pub(super) const PATH_RULES: &str = ".env¦/.env¦./.env¦**/.env¦*.ts¦*.TS¦/locked/**¦locked/**¦locked¦locked/*¦\
    /door/**¦src/*.ts¦src/**/a.ts¦*.{ts,md}¦[ab].ts¦~/notes/**¦//**/locked/*¦*/a.ts¦../out/**¦é.md¦\
    /{{project}}/src/**¦a b.md";
const FOLDERS: &str = "¦¦./¦src/¦SRC/¦src/deep/¦locked/¦Locked/¦src/locked/¦door/¦door/new/¦hall/¦\
    door/../¦src/../locked/¦src//¦inner/¦inner/../¦../out/¦{{project}}/¦{{project}}/door/¦{{home}}/notes/";
const NAMES: &str = ".env¦.ENV¦a.ts¦A.Ts¦b.ts¦c.md¦É.md¦a b.md¦.env.local¦pointer";

/// A call, and whether hookspan must skip every hook that Claude Code skips for it.
pub(super) struct Call {
    pub(super) step: Value,
    pub(super) is_plain: bool,
}

pub(super) struct Trial {
    pub(super) rules: Vec<String>,
    pub(super) calls: Vec<Call>,
}

pub(super) fn pick(rng: &mut Rng, parts: &'static str) -> &'static str {
    rng.choice(parts.split('¦').collect::<Vec<_>>()).unwrap_or_default()
}

/// The folders and links that the calls' paths lead through.
pub(super) fn files() -> Value {
    json!({
        "locked/inner/keep": "", "src/keep": "",
        "door": { "symlink": "locked" }, "hall": { "symlink": "door" },
        "inner": { "symlink": "locked/inner" }, "pointer": { "symlink": "src/a.ts" },
    })
}

fn command(rng: &mut Rng, number: usize) -> Call {
    let mut words: Vec<_> = (0..rng.usize(..3)).map(|_| pick(rng, WRAPPERS)).collect();
    words.push(pick(rng, SIMPLE));
    let is_plain = rng.usize(..5) > 0;
    let line = pick(rng, if is_plain { AROUND } else { INTRICATE }).replace('%', &words.join(" "));
    // Behind a wrapper, Claude Code overlooks a program whose name is quoted or that follows `{}`.
    let is_hidden = words.len() > 1 && line.contains(['"', '\\', '{']);
    let is_plain = is_plain && !is_hidden;
    Call { step: json!({ "run": line, "timeout": number }), is_plain }
}

fn write(rng: &mut Rng, number: usize) -> Call {
    let path = pick(rng, FOLDERS).to_owned() + pick(rng, NAMES);
    let content = format!("call-{number}");
    Call { step: json!({ "write": path, "content": content, "unread": true }), is_plain: true }
}

impl Trial {
    pub(super) fn of(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let mut rules = Vec::new();
        for (tool, patterns) in [("Bash", COMMAND_RULES), ("Write", PATH_RULES)] {
            let mut patterns: Vec<_> = patterns.split('¦').collect();
            rng.shuffle(&mut patterns);
            rules.extend(patterns[..RULES_OF_EACH].iter().map(|one| format!("{tool}({one})")));
        }
        let call = |index| if index < COMMANDS { command } else { write }(rng, FIRST + index);
        Self { rules, calls: (0..COMMANDS + WRITES).map(call).collect() }
    }

    pub(super) fn case(&self) -> Value {
        let note = |what: &str| format!("\"$CLAUDE_PROJECT_DIR\"/note.sh {what}");
        let rules = self.rules.iter().enumerate();
        let mut hooks: Vec<_> = rules
            .map(|(index, rule)| json!({ "if": rule, "command": note(&index.to_string()) }))
            .collect();
        hooks.push(json!({ "command": note(ANY) + "; exit 2" }));
        let mut files = files();
        files["note.sh"] = json!(NOTE);
        let reply = |calls: &[Call]| json!({ "together": calls.iter().map(|call| &call.step).collect::<Vec<_>>() });
        json!({
            "format": 1, "shows": "Generated rules meet generated calls.", "requirement": "none",
            "level": "extended", "confirmed": "generated", "timeout": 600,
            "hooks": { "PreToolUse": hooks },
            "files": files,
            "steps": self.calls.chunks(10).map(reply).collect::<Vec<_>>(),
            "expect": [{ "exists": NOTES }],
        })
    }
}
