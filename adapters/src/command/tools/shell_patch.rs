//! Finds the patches that a shell command gives to the program `apply_patch`.

use std::path::{Path, PathBuf};

use hookspan_core::{
    Action,
    adapter::{CallError, PathBase},
    patch,
};

use super::reads::name;
use crate::{
    command::source::line,
    disk,
    syntax::{
        shell::{Command, OPEN, Script, Word},
        wrappers::{Unwrapped, unwrapped},
    },
};

const PROGRAMS: [&str; 2] = ["apply_patch", "applypatch"];
const SHELLS: [&str; 4] = ["bash", "dash", "sh", "zsh"];
const INTERPRETERS: [&str; 6] = ["bun", "node", "perl", "python", "python3", "ruby"];
/// How many levels of shells that start shells are followed.
const MAX_DEPTH: usize = 4;
const UNSEEN: &str = "the patch that it gives to `apply_patch`, or the folder for it, is not written out. Call that tool itself";

/// What those patches change, or why that cannot be told.
pub(crate) fn changes(text: &str, at: PathBase<'_>) -> Result<Vec<Action>, CallError> {
    of_script(text, Some(at.cwd), at.home, 0)
}

fn names_it(text: &str) -> bool {
    let bare = text.replace(['\'', '"', '\\'], "");
    PROGRAMS.iter().any(|program| bare.contains(program))
}

/// `start` is the folder in which the script starts, if that is known.
fn of_script(
    text: &str,
    start: Option<&Path>,
    home: &Path,
    depth: usize,
) -> Result<Vec<Action>, CallError> {
    if !names_it(text) {
        return Ok(Vec::new());
    } else if depth > MAX_DEPTH {
        return Err(CallError::unclear(UNSEEN));
    }
    let script = Script::parse(text);
    let mut actions = Vec::new();
    for (index, command) in script.commands.iter().enumerate() {
        let Unwrapped { words, is_direct } = unwrapped(&command.words);
        let Some((program, arguments)) = words.split_first() else { continue };
        let program = name(program);
        let folder = || folder_of(&script, index, start, home).filter(|_| is_direct);
        let input = || input_of(&script, index, folder().as_deref(), home);
        if PROGRAMS.contains(&program) {
            let given = arguments.first().cloned().or_else(input);
            let given = given.filter(|text| is_literal(text)).ok_or(CallError::unclear(UNSEEN))?;
            let folder = folder().ok_or(CallError::unclear(UNSEEN))?;
            actions.extend(patch::actions(&given, PathBase::new(&folder, home))?);
        } else if let Some(inner) = inner_script(program, arguments, input) {
            actions.extend(of_script(&inner, folder().as_deref(), home, depth + 1)?);
        } else if INTERPRETERS.contains(&program) {
            let mut texts = arguments.iter().chain(command.input().map(|(_, word)| &word.text));
            if texts.any(|text| names_it(text) && text.contains("*** Begin Patch")) {
                return Err(CallError::unclear(UNSEEN));
            }
        } else if program.starts_with(OPEN) && text.contains("*** Begin Patch") {
            return Err(CallError::unclear(UNSEEN));
        }
    }
    Ok(actions)
}

/// Whether the shell hands this patch on with the same files and rows that it shows here.
fn is_literal(patch: &str) -> bool {
    let mut headers = patch.lines().filter(|line| line.starts_with("***"));
    !patch.contains(OPEN) && headers.all(|line| !line.contains(['`', '\\']))
}

/// The shell text that a shell or `eval` is given to run.
fn inner_script(
    program: &str,
    arguments: &[String],
    input: impl FnOnce() -> Option<String>,
) -> Option<String> {
    let mut texts = arguments.iter().map(String::as_str);
    if program == "eval" {
        return Some(texts.collect::<Vec<_>>().join(" "));
    } else if !SHELLS.contains(&program) {
        return None;
    }
    let is_flag = |text: &str| text.starts_with('-') && !text.starts_with("--");
    match texts.find(|text| is_flag(text) && text.contains('c')) {
        Some(_) => texts.find(|text| !text.starts_with('-')).map(String::from),
        None => input(),
    }
}

/// What the command at `index` reads, if the script shows that.
fn input_of(script: &Script, index: usize, folder: Option<&Path>, home: &Path) -> Option<String> {
    let command = &script.commands[index];
    // A command that comes earlier may still write the file.
    let file = |word: &Word, reader: usize| {
        let is_first = script.commands[..reader].iter().all(|one| one.program() == "cd");
        let path = line::resolve(&word.text, &[], home, folder).filter(|_| is_first)?;
        // Only the start of a long file is read.
        Some(disk::start_of_text(&path)).filter(|text| text.trim_end().ends_with("*** End Patch"))
    };
    let redirected = |command: &Command, reader| match command.input()? {
        (operator, word) if operator == "<" => file(word, reader),
        (operator, word) => operator.starts_with("<<").then(|| word.text.clone()),
    };
    if command.input().is_some() {
        return redirected(command, index);
    }
    let feeder = script.feeder(command)?;
    match (name(feeder.program()), feeder.arguments()) {
        ("cat", []) => redirected(feeder, command.previous?),
        ("cat", [word]) => file(word, command.previous?),
        ("echo", [word]) => Some(word.text.clone()),
        ("printf", [form, words @ ..]) if matches!(&*form.text, "%s" | r"%s\n") => {
            let gap = if form.text == "%s" { "" } else { "\n" };
            Some(words.iter().map(|word| &*word.text).collect::<Vec<_>>().join(gap))
        }
        _ => None,
    }
}

/// The folder of the command at `index`, unless a `cd` before it may or may not have counted.
fn folder_of(script: &Script, index: usize, start: Option<&Path>, home: &Path) -> Option<PathBuf> {
    let commands = &script.commands;
    let line: Vec<_> = std::iter::successors(Some(index), |&at| commands[at].previous).collect();
    let mut folder = start.map(Path::to_owned);
    for (at, command) in commands[..index].iter().enumerate() {
        if !matches!(command.program(), "cd" | "pushd" | "popd") {
            continue;
        }
        let [target] = command.arguments() else { return None };
        let target = line::resolve(&target.text, &[], home, folder.as_deref())?;
        let before = command.previous.map_or(";", |before| commands[before].end);
        let is_required = before != "||"
            && commands[at..index].iter().all(|one| matches!(one.end, "&&" | "|"))
            && command.end == "&&";
        let succeeds = before == ";" && matches!(command.end, ";" | "&&" | "||") && target.is_dir();
        folder = (line.contains(&at) && (is_required || succeeds)).then_some(target);
    }
    folder
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::Project;

    const PATCH: &str = "*** Begin Patch\n*** Add File: a\n+x\n*** End Patch";

    /// The files that a guard is shown for `form`, in which `PATCH` stands for one that adds `a`.
    fn shown(form: &str) -> Result<String, CallError> {
        let project = Project::with(&[("sub/p", PATCH), ("p", PATCH)]);
        let path = |action: Action| match action {
            Action::Write { path, .. } => project.places.portable(&path),
            other => format!("{other:?}"),
        };
        let actions = changes(&form.replace("PATCH", PATCH), project.at())?;
        Ok(actions.into_iter().map(path).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn a_patch_that_the_shell_applies_is_shown_with_its_folder() {
        for (form, files) in [
            ("apply_patch <<'EOF'\nPATCH\nEOF\necho done", "a"),
            ("mkdir new && cd new && apply_patch <<EOF\nPATCH\nEOF", "new/a"),
            ("cd sub\napply_patch <<'EOF'\nPATCH\nEOF\ncd ..\napply_patch 'PATCH'", "sub/a a"),
            ("cat <<'EOF' | apply_patch\nPATCH\nEOF", "a"),
            ("printf '%s\\n' 'PATCH' | apply_''patch", "a"),
            ("env -u A B=1 timeout -s KILL 5 apply_patch < p", "a"),
            ("cd sub && cat p | apply_patch", "sub/a"),
            ("bash -lc \"cd sub && apply_patch <<'EOF'\nPATCH\nEOF\"", "sub/a"),
            ("sh <<'END'\napply_patch 'PATCH'\nEND", "a"),
        ] {
            assert_eq!(shown(form).as_deref(), Ok(files), "{form}");
        }
    }

    #[test]
    fn a_command_that_only_names_the_program_changes_nothing() {
        for form in [
            "timeout 5 grep apply_patch r",
            "command -v apply_patch",
            "git ls-files | xargs grep -n apply_patch",
            "bash -c 'rg apply_patch src'",
            "env A=1 cargo test apply_patch",
            "cat > notes.md <<'EOF'\nUse apply_patch:\nPATCH\nEOF",
        ] {
            assert_eq!(shown(form), Ok(String::new()), "{form}");
        }
    }

    #[test]
    fn a_patch_or_a_folder_that_is_not_written_out_is_refused() {
        for form in [
            "./make-patch | apply_patch",
            "apply_patch \"$patch\"",
            "cp other p; apply_patch < p",
            "true; apply_patch <<EOF\n*** Add File: $name\n+x\nEOF",
            "true; apply_patch <<EOF\n*** Add File: `echo a`\n+x\nEOF",
            "(cd sub); apply_patch 'PATCH'",
            "false && cd sub; apply_patch 'PATCH'",
            "cd missing; apply_patch 'PATCH'",
            "env -C sub apply_patch 'PATCH'",
            "tool=apply_patch; $tool 'PATCH'",
            "python3 - <<'EOF'\nrun(['apply_patch', '''PATCH'''])\nEOF",
        ] {
            assert_eq!(shown(form), Err(CallError::unclear(UNSEEN)), "{form}");
        }
    }
}
