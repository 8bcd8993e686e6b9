//! Looks through programs that run the rest of their command line, such as `env` and `sudo`.

use super::shell::{Word, assigned};

struct Wrapper {
    name: &'static str,
    /// The options whose value is the next word.
    with_value: &'static [&'static str],
    /// How many words of its own come before the command.
    operands: usize,
    /// The options whose value is the command, as one word.
    with_script: &'static [&'static str],
}

const PLAIN: Wrapper = Wrapper { name: "", with_value: &[], operands: 0, with_script: &[] };

static WRAPPERS: &[Wrapper] = &[
    Wrapper { name: "builtin", ..PLAIN },
    Wrapper { name: "chrt", with_value: &["-T", "-P", "-D"], operands: 1, ..PLAIN },
    Wrapper { name: "command", ..PLAIN },
    Wrapper { name: "doas", with_value: &["-a", "-C", "-u"], ..PLAIN },
    Wrapper {
        name: "env",
        with_value: &["-u", "-C", "-a", "--unset", "--chdir"],
        with_script: &["-S", "--split-string"],
        ..PLAIN
    },
    Wrapper { name: "exec", with_value: &["-a"], ..PLAIN },
    Wrapper {
        name: "flock",
        with_value: &["-w", "-E", "--timeout", "--wait"],
        operands: 1,
        with_script: &["-c", "--command"],
    },
    Wrapper { name: "ionice", with_value: &["-c", "-n", "--class", "--classdata"], ..PLAIN },
    Wrapper {
        name: "ltrace",
        with_value: &[
            "-a", "-A", "-D", "-e", "-F", "-l", "-n", "-o", "-p", "-s", "-u", "-w", "-x",
            "--output",
        ],
        ..PLAIN
    },
    Wrapper { name: "nice", with_value: &["-n", "--adjustment"], ..PLAIN },
    Wrapper { name: "nocorrect", ..PLAIN },
    Wrapper { name: "noglob", ..PLAIN },
    Wrapper { name: "nohup", ..PLAIN },
    Wrapper {
        name: "nsenter",
        with_value: &["-t", "-S", "-G", "--target", "--setuid", "--setgid"],
        ..PLAIN
    },
    Wrapper { name: "pkexec", with_value: &["--user"], ..PLAIN },
    Wrapper {
        name: "script",
        with_value: &[
            "-B",
            "-E",
            "-I",
            "-O",
            "-T",
            "-m",
            "-o",
            "--log-io",
            "--echo",
            "--log-in",
            "--log-out",
            "--log-timing",
        ],
        operands: 1,
        with_script: &["-c", "--command"],
    },
    Wrapper { name: "setsid", ..PLAIN },
    Wrapper {
        name: "stdbuf",
        with_value: &["-i", "-o", "-e", "--input", "--output", "--error"],
        ..PLAIN
    },
    Wrapper {
        name: "strace",
        with_value: &[
            "-a", "-b", "-e", "-E", "-I", "-o", "-O", "-p", "-P", "-s", "-S", "-u", "-X",
            "--output",
        ],
        ..PLAIN
    },
    Wrapper {
        name: "sudo",
        with_value: &[
            "-u",
            "-g",
            "-h",
            "-p",
            "-C",
            "-D",
            "-R",
            "-T",
            "-U",
            "-r",
            "-t",
            "--user",
            "--group",
            "--host",
            "--prompt",
            "--close-from",
            "--chdir",
            "--chroot",
            "--command-timeout",
            "--other-user",
            "--role",
            "--type",
        ],
        ..PLAIN
    },
    Wrapper { name: "taskset", operands: 1, ..PLAIN },
    Wrapper { name: "time", with_value: &["-f", "-o", "--format", "--output"], ..PLAIN },
    Wrapper {
        name: "timeout",
        with_value: &["-k", "-s", "--kill-after", "--signal"],
        operands: 1,
        ..PLAIN
    },
    Wrapper {
        name: "unshare",
        with_value: &[
            "-R",
            "-w",
            "-S",
            "-G",
            "--root",
            "--wd",
            "--setuid",
            "--setgid",
            "--propagation",
            "--setgroups",
        ],
        ..PLAIN
    },
    Wrapper { name: "watch", with_value: &["-n", "-q", "--interval", "--equexit"], ..PLAIN },
    Wrapper {
        name: "xargs",
        with_value: &[
            "-a",
            "-d",
            "-E",
            "-I",
            "-L",
            "-n",
            "-P",
            "-s",
            "--arg-file",
            "--delimiter",
            "--max-args",
            "--max-procs",
            "--max-chars",
            "--process-slot-var",
        ],
        ..PLAIN
    },
];

/// The command that a wrapper runs.
pub(crate) enum Inner {
    /// It is not a wrapper.
    Nothing,
    Command(Vec<String>),
    /// Its options are too complex for this table.
    Unknown,
}

pub(crate) fn unwrap(words: &[String]) -> Inner {
    let Some((program, mut rest)) = words.split_first() else { return Inner::Nothing };
    let name = program.rsplit('/').next();
    let Some(wrapper) = WRAPPERS.iter().find(|one| Some(one.name) == name) else {
        return Inner::Nothing;
    };
    let mut operands = wrapper.operands;
    while let [word, after @ ..] = rest {
        let option = word.split('=').next().unwrap_or_default();
        let mut letters = word.strip_prefix('-').filter(|rest| !rest.starts_with('-'));
        // In `-Eu root`, the first letter that takes a value ends the options.
        let first = letters.take().and_then(|letters| {
            let mut options = letters.char_indices().map(|(at, c)| (at + 2, format!("-{c}")));
            options.find(|(_, one)| {
                wrapper.with_value.contains(&one.as_str())
                    || wrapper.with_script.contains(&one.as_str())
            })
        });
        let (option, is_last) = match &first {
            Some((end, option)) => (option.as_str(), *end == word.len()),
            None => (option, option.len() == word.len()),
        };
        rest = if wrapper.name == "command" && matches!(option, "-v" | "-V") {
            return Inner::Nothing;
        } else if wrapper.with_script.contains(&option) {
            let words = after.first().and_then(|line| shlex::split(line)).filter(|_| is_last);
            let words = words.filter(|_| !after[0].contains([';', '&', '|', '\n', '$', '`']));
            return words.map_or(Inner::Unknown, Inner::Command);
        } else if wrapper.with_value.contains(&option) && is_last {
            after.get(1..).unwrap_or_default()
        } else if word.starts_with('-') {
            after
        } else if operands > 0 {
            operands -= 1;
            after
        } else {
            break;
        };
    }
    Inner::Command(rest.into())
}

/// A simple command without the wrappers around it.
pub(crate) struct Unwrapped {
    /// The program that does the work, and its arguments.
    pub words: Vec<String>,
    /// Whether it runs in the same folder, with these arguments alone.
    pub is_direct: bool,
}

pub(crate) fn unwrapped(words: &[Word]) -> Unwrapped {
    let mut words: Vec<_> = words.iter().map(|word| word.text.clone()).collect();
    let mut is_direct = true;
    loop {
        let mut inner = match unwrap(&words) {
            Inner::Nothing => return Unwrapped { words, is_direct },
            Inner::Command(inner) => inner,
            // One of its words is a whole script.
            Inner::Unknown => match words.iter().find(|word| word.contains(char::is_whitespace)) {
                Some(script) => vec!["sh".into(), "-c".into(), script.clone()],
                None => Vec::new(),
            },
        };
        let mut own = words.iter().take_while(|word| Some(*word) != inner.first());
        let moves =
            |word: &String| ["-C", "-D", "--chdir", "--wd"].iter().any(|one| word.starts_with(one));
        is_direct &= !words[0].ends_with("xargs") && !own.any(moves);
        inner.drain(..inner.iter().take_while(|word| assigned(word).is_some()).count());
        words = inner;
    }
}
