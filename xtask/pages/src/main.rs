//! `cargo xtask pages`: writes the pages of the docs that follow from hookspan's tables.

mod codes;
mod compatibility;
#[cfg(test)]
mod evidence;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use hookspan_adapters::Model;
use hookspan_core::System;

/// What stands before this line on a page is written by hand.
const MARK: &str = "<!-- The rest is generated";

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Each generated file, with the text that it should have.
fn pages() -> Result<Vec<(PathBuf, String)>> {
    let docs = repository().join("docs");
    let mut pages = vec![
        (docs.join("compatibility.md"), compatibility::index()),
        (docs.join("schema/model.json"), Model::schema()),
    ];
    let cells = compatibility::cells()?;
    for &host in System::ALL {
        pages.push((
            docs.join(format!("compatibility/{host}.md")),
            compatibility::page(host, &cells),
        ));
    }
    for (name, generated) in [("checks.md", codes::checks()), ("losses.md", codes::losses())] {
        let stored = fs::read_to_string(docs.join(name))?;
        let (head, rest) =
            stored.split_once(MARK).with_context(|| format!("{name} has lost its mark"))?;
        let mark = rest.lines().next().unwrap_or_default();
        pages.push((docs.join(name), format!("{head}{MARK}{mark}\n{generated}")));
    }
    Ok(pages)
}

fn main() -> Result<()> {
    pages()?.into_iter().try_for_each(|(file, text)| Ok(fs::write(file, text)?))
}

#[test]
fn every_page_is_fresh() {
    for (file, text) in pages().unwrap() {
        assert!(
            fs::read_to_string(&file).unwrap() == text,
            "{} is stale; run `cargo xtask pages`",
            file.display()
        );
    }
}
