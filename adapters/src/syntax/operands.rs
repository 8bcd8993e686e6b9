//! Tells which arguments of a common program name files.

/// The programs whose first operand is a pattern or a script, unless an option gives that.
const WITH_PATTERN: [&str; 8] = ["grep", "egrep", "fgrep", "rg", "sed", "awk", "gawk", "jq"];

/// The options of `grep` and `rg` that a value follows.
const SEARCH_OPTIONS: [&str; 15] = [
    "-A",
    "-B",
    "-C",
    "-M",
    "-T",
    "-e",
    "-g",
    "-m",
    "-t",
    "--exclude",
    "--exclude-dir",
    "--glob",
    "--include",
    "--max-count",
    "--regexp",
];

/// The options whose value is a file that holds the pattern or the script.
const PATTERN_FILE: [&str; 2] = ["-f", "--file"];

fn takes_value(program: &str, option: &str) -> bool {
    match program {
        "grep" | "egrep" | "fgrep" | "rg" => {
            SEARCH_OPTIONS.contains(&option) || PATTERN_FILE.contains(&option) || option == "--type"
        }
        "sed" => option == "-e" || PATTERN_FILE.contains(&option),
        "awk" | "gawk" => matches!(option, "-F" | "-v") || PATTERN_FILE.contains(&option),
        _ => false,
    }
}

/// The places among `arguments` of those that are neither options nor their values.
pub(crate) fn operands(program: &str, arguments: &[&str]) -> Vec<usize> {
    let end_of_options = arguments.iter().position(|word| *word == "--").unwrap_or(usize::MAX);
    let is_value = |at: usize| at > 0 && takes_value(program, arguments[at - 1]);
    let is_operand =
        |&at: &usize| at > end_of_options || !arguments[at].starts_with('-') && !is_value(at);
    (0..arguments.len()).filter(is_operand).collect()
}

/// The places among `arguments` of those that name a file or a folder.
pub(crate) fn files(program: &str, arguments: &[&str]) -> Vec<usize> {
    let mut found = operands(program, arguments);
    if program == "find" {
        return (0..arguments.len())
            .take_while(|&at| !arguments[at].starts_with(['-', '(', '!']))
            .collect();
    } else if !WITH_PATTERN.contains(&program) {
        return found;
    }
    let follows = |options: &[&str], at: usize| at > 0 && options.contains(&arguments[at - 1]);
    let pattern_files: Vec<_> =
        (0..arguments.len()).filter(|&at| follows(&PATTERN_FILE, at)).collect();
    let has_pattern_option = arguments
        .iter()
        .any(|word| program != "jq" && matches!(*word, "-e" | "--regexp" | "--files"));
    if !has_pattern_option && pattern_files.is_empty() && !found.is_empty() {
        found.remove(0);
    }
    found.extend(pattern_files);
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_or_the_value_of_an_option_names_no_file() {
        for (line, expected) in [
            ("grep .env .gitignore", ".gitignore"),
            ("grep -e x -A 2 a b", "a b"),
            ("rg -g a x", ""),
            ("sed -f script a", "a script"),
            ("cat -n a -- -b", "a -b"),
            ("find a -name b", "a"),
        ] {
            let words: Vec<_> = line.split(' ').collect();
            let found: Vec<_> =
                files(words[0], &words[1..]).iter().map(|at| words[at + 1]).collect();
            assert_eq!(found.join(" "), expected, "{line}");
        }
    }
}
