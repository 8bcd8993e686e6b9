//! Code that opens its standard streams by a path, which works in a terminal but not under Claude Code.

use std::ops::Range;

use crate::{
    check::script::program::{Finding, Use, in_code},
    rule::rules,
    syntax::{
        program::{Language, Program},
        shell::Script,
    },
};

rules! {
    DEVICE: "claude-stream-by-path", Warning,
        "A hook's streams are sockets, which Linux cannot open by path. The hook gets no payload, or its message is lost.",
        "Read descriptor 0 (`cat`, `sys.stdin`, `readFileSync(0)`), and write with `>&2`.";
}

const DEVICES: [&str; 3] = ["/dev/stdin", "/dev/stdout", "/dev/stderr"];

pub(super) fn check(program: &Program, uses: &[Use]) -> Option<Finding> {
    let text = &program.text;
    let span = match program.language {
        _ if uses.is_empty() || !text.contains("/dev/std") => None,
        Some(Language::Posix | Language::Bash) => device_in_shell(text),
        _ => DEVICES.iter().flat_map(|name| in_code(text, name)).find(|span| {
            let call = text[..span.start].strip_suffix(['"', '\'']).unwrap_or_default();
            ["open(", "Sync(", "File(", "file(", "Stream("].iter().any(|end| call.ends_with(end))
        }),
    }?;
    let name = DEVICES.iter().find(|name| text[span.clone()].contains(*name));
    Some((&DEVICE, span, format!("`{}` cannot be opened", name.unwrap_or(&DEVICES[0]))))
}

fn device_in_shell(text: &str) -> Option<Range<usize>> {
    let script = Script::parse(text);
    script.commands.iter().find_map(|command| {
        let is_own = |name: &str| match name {
            "/dev/stdin" => {
                let replaced = command.input().is_some_and(|(_, from)| from.text != name);
                !replaced && script.feeder(command).is_none()
            }
            "/dev/stdout" => !command.captured && command.end != "|",
            _ => name == "/dev/stderr",
        };
        // Other programs, such as `awk`, treat these names specially and do not open them.
        let opens = matches!(command.program(), "cat" | "jq" | "tee" | "head" | "grep" | "sed");
        let arguments = command.arguments().iter().filter(|_| opens);
        let mut words = command.redirections.iter().map(|(_, word)| word).chain(arguments);
        words.find(|word| is_own(&word.text)).map(|word| word.span.clone())
    })
}

#[cfg(test)]
mod tests {
    use crate::check::claude::sample::{command, script};

    #[test]
    fn a_hooks_own_streams_have_no_path() {
        for line in ["jq . < /dev/stdin", "a=$(cat /dev/stdin)", "echo no > /dev/stderr"] {
            assert_eq!(command("Stop", "", line), "claude-stream-by-path", "{line}");
        }
        let node = "#!/usr/bin/env node\nfs.readFileSync('/dev/stdin', 'utf8')";
        assert_eq!(script("Stop", "", "a.js", node), "claude-stream-by-path");
        for line in ["echo a | cat /dev/stdin", "awk 1 /dev/stdin", "a=$(echo > /dev/stdout)"] {
            assert_eq!(command("Stop", "", line), "", "{line}");
        }
        assert_eq!(script("Stop", "", "a.js", "#!/usr/bin/env node\n// open('/dev/stdin')"), "");
    }
}
