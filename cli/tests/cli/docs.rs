//! The docs against the product: links lead somewhere, and the README's commands work.

use std::{
    fs,
    path::{Path, PathBuf},
};

use assert_cmd::assert::OutputAssertExt;

use crate::project::{BINARY, Project, stdout};

pub(crate) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

#[test]
fn every_link_between_pages_leads_to_a_file() {
    let pages = ["docs", "docs/spec"]
        .into_iter()
        .flat_map(|folder| fs::read_dir(repository().join(folder)).unwrap());
    let pages = pages.map(|entry| entry.unwrap().path()).chain([repository().join("README.md")]);
    for page in pages.filter(|page| page.extension().is_some_and(|ending| ending == "md")) {
        let text = fs::read_to_string(&page).unwrap();
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.is_empty() && !target.contains("://")) {
            assert!(page.with_file_name(target).exists(), "{}: {target}", page.display());
        }
    }
}

#[test]
fn the_readmes_commands_print_what_it_shows() {
    run_console_blocks("README.md", &Project::example("env-guard"));
}

#[test]
fn the_commands_for_plugin_authors_print_what_their_page_shows() {
    run_console_blocks("docs/plugins.md", &Project::example("lock-plugin"));
}

/// Each line that the blocks show must be printed, in that order; `…` stands for any text.
fn run_console_blocks(page: &str, project: &Project) {
    let page = fs::read_to_string(repository().join(page)).unwrap();
    let blocks = page.split("```console").skip(1).map(|rest| rest.split("```").next().unwrap());
    let commands: Vec<_> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
    assert!(commands.len() >= 3);
    for (command, shown) in
        commands.into_iter().map(|text| text.split_once('\n').unwrap_or((text, "")))
    {
        let script = format!("hookspan() {{ \"$0\" \"$@\"; }}; {command}");
        let printed =
            stdout(&project.program("/bin/sh").args(["-c", &script, BINARY]).assert().success());
        let mut rest = printed.as_str();
        for part in shown.split(['\n', '…']).map(str::trim) {
            rest = rest
                .split_once(part)
                .unwrap_or_else(|| panic!("`{command}` does not print {part:?}:\n{printed}"))
                .1;
        }
    }
}
