//! Programs that run the rest of their line, such as `env` and `sudo`.

use super::shell::{Word, assigned};

struct Wrapper {
    name: &'static str,
    /// The options whose value is the next word.
    valued: &'static str,
    /// How many words of its own come before the command.
    operands: usize,
    /// The options whose value is the command, as one word.
    scripted: &'static str,
}

const fn wrapper(name: &'static str, valued: &'static str, operands: usize) -> Wrapper {
    Wrapper { name, valued, operands, scripted: "" }
}

const SUDO: &str = "-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --close-from \
    --chdir --chroot --command-timeout --other-user --role --type";
const XARGS: &str = "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs \
    --max-chars --process-slot-var";
const SCRIPT: &str = "-B -E -I -O -T -m -o --log-io --echo --log-in --log-out --log-timing";
const UNSHARE: &str = "-R -w -S -G --root --wd --setuid --setgid --propagation --setgroups";

static WRAPPERS: &[Wrapper] = &[
    wrapper("builtin", "", 0),
    wrapper("chrt", "-T -P -D", 1),
    wrapper("command", "", 0),
    wrapper("doas", "-a -C -u", 0),
    Wrapper { scripted: "-S --split-string", ..wrapper("env", "-u -C -a --unset --chdir", 0) },
    wrapper("exec", "-a", 0),
    Wrapper { scripted: "-c --command", ..wrapper("flock", "-w -E --timeout --wait", 1) },
    wrapper("ionice", "-c -n --class --classdata", 0),
    wrapper("ltrace", "-a -A -D -e -F -l -n -o -p -s -u -w -x --output", 0),
    wrapper("nice", "-n --adjustment", 0),
    wrapper("nocorrect", "", 0),
    wrapper("noglob", "", 0),
    wrapper("nohup", "", 0),
    wrapper("nsenter", "-t -S -G --target --setuid --setgid", 0),
    wrapper("pkexec", "--user", 0),
    Wrapper { scripted: "-c --command", ..wrapper("script", SCRIPT, 1) },
    wrapper("setsid", "", 0),
    wrapper("stdbuf", "-i -o -e --input --output --error", 0),
    wrapper("strace", "-a -b -e -E -I -o -O -p -P -s -S -u -X --output", 0),
    wrapper("sudo", SUDO, 0),
    wrapper("taskset", "", 1),
    wrapper("time", "-f -o --format --output", 0),
    wrapper("timeout", "-k -s --kill-after --signal", 1),
    wrapper("unshare", UNSHARE, 0),
    wrapper("watch", "-n -q --interval --equexit", 0),
    wrapper("xargs", XARGS, 0),
];

/// What a simple command runs in its turn.
pub(crate) enum Inner {
    /// It is not a wrapper.
    Nothing,
    Command(Vec<String>),
    /// Its options are beyond this table.
    Unknown,
}

pub(crate) fn unwrap(words: &[String]) -> Inner {
    let Some((program, mut rest)) = words.split_first() else { return Inner::Nothing };
    let name = program.rsplit('/').next();
    let Some(wrapper) = WRAPPERS.iter().find(|one| Some(one.name) == name) else {
        return Inner::Nothing;
    };
    let among = |list: &str, word: &str| list.split_whitespace().any(|one| one == word);
    let mut operands = wrapper.operands;
    while let [word, after @ ..] = rest {
        let option = word.split('=').next().unwrap_or_default();
        let mut letters = word.strip_prefix('-').filter(|rest| !rest.starts_with('-'));
        // In `-Eu root`, the first letter that takes a value ends the options.
        let first = letters.take().and_then(|letters| {
            let mut options = letters.char_indices().map(|(at, c)| (at + 2, format!("-{c}")));
            options.find(|(_, one)| among(wrapper.valued, one) || among(wrapper.scripted, one))
        });
        let (option, is_last) = match &first {
            Some((end, option)) => (option.as_str(), *end == word.len()),
            None => (option, option.len() == word.len()),
        };
        rest = if wrapper.name == "command" && matches!(option, "-v" | "-V") {
            return Inner::Nothing;
        } else if among(wrapper.scripted, option) {
            let words = after.first().and_then(|line| shlex::split(line)).filter(|_| is_last);
            let words = words.filter(|_| !after[0].contains([';', '&', '|', '\n', '$', '`']));
            return words.map_or(Inner::Unknown, Inner::Command);
        } else if among(wrapper.valued, option) && is_last {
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
