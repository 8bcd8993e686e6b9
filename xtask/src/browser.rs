//! Opens an HTML report in Chromium, and checks which cases each filter leaves visible.

use std::path::PathBuf;
use std::process::Stdio;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use crate::shell::{self, command, say};
use crate::suite::Suite;

const NAMES: [&str; 4] = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
/// The last five keep Chromium off the network.
const FLAGS: [&str; 8] = [
    "--headless",
    "--dump-dom",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
];
/// What a subject might print. It must show as it is, and so never run.
const MARKUP: &str = "</pre></details><script>document.title = 'ran'</script><img src=x>";

/// An id, a level, and the status on each of two subjects.
const CASES: [(&str, &str, [&str; 2]); 5] = [
    ("claude/chaining/a", "core", ["pass", "pass"]),
    ("claude/matchers/b", "core", ["pass", "fail"]),
    ("claude/matchers/c", "extended", ["pass", "unsupported"]),
    ("omp/chaining/d", "core", ["timeout", "error"]),
    ("omp/matchers/e", "extended", ["pass", "pass"]),
];
/// The page is opened with the first in its address; the others are chosen in the form.
const VIEWS: [(&str, &str); 11] = [
    ("dialect=omp&group=matchers", "e"),
    ("", "abcde"),
    ("dialect=claude", "abc"),
    ("group=chaining", "ad"),
    ("level=extended", "ce"),
    ("status=fail", "b"),
    ("status=failing", "bd"),
    ("status=unsupported", "c"),
    ("text=MATCHERS/c", "c"),
    ("dialect=claude&status=failing", "b"),
    ("dialect=omp&status=unsupported", ""),
];

pub(crate) fn check_filters(suite: &Suite) -> Result<()> {
    say("==> HTML report");
    let browser = chromium()?;
    let folder = tempfile::tempdir()?;
    let stored = folder.path().join("report.json");
    let page = folder.path().join("report.html");
    fs::write(&stored, report().to_string())?;
    suite.write_html(&[stored], &page)?;
    let driver = format!(
        "<script id=\"views\" type=\"application/json\">{}</script><script type=\"module\">{}</script>",
        json!(VIEWS.map(|(filters, _)| filters)),
        include_str!("browser.js"),
    );
    fs::write(&page, fs::read_to_string(&page)? + &driver)?;

    let mut open = command(browser);
    open.args(FLAGS).args(is_root()?.then_some("--no-sandbox"));
    open.arg(format!("--user-data-dir={}", folder.path().join("profile").display()));
    let opened = open.arg(format!("file://{}#{}", page.display(), VIEWS[0].0)).output()?;
    let dom = String::from_utf8_lossy(&opened.stdout);
    let seen = dom.split_once("<script id=\"seen\" type=\"application/json\">");
    let (seen, _) = seen.and_then(|(_, rest)| rest.split_once("</script>")).with_context(|| {
        format!("Chromium did not run the page: {}", String::from_utf8_lossy(&opened.stderr))
    })?;
    let seen: Value = serde_json::from_str(seen)?;

    let view = |(filters, cases): (&str, &str)| {
        let count = format!("{} of {} cases", cases.len(), CASES.len());
        json!({ "address": filters, "cases": cases, "count": count, "apology": cases.is_empty() })
    };
    let wanted = json!({
        "views": VIEWS.map(view), "title": "Hook conformance", "beforeClick": false, "afterClick": MARKUP,
    });
    ensure!(seen == wanted, "the page should show {wanted:#}\nand shows {seen:#}");
    say("    HTML report: ok");
    Ok(())
}

fn report() -> Value {
    let results = CASES.iter().flat_map(|(id, level, statuses)| {
        ["one", "two"].into_iter().zip(statuses).map(move |(subject, status)| {
            json!({
                "id": id, "dialect": id.split('/').next(), "subject": subject, "status": status, "level": level,
                "scored": true, "requirement": "R1", "shows": "A rule.", "seconds": 0,
                "mismatches": [{ "expected": "nothing", "observed": MARKUP }],
            })
        })
    });
    json!({
        "suite_version": env!("CARGO_PKG_VERSION"),
        "network": { "reach": "loopback" },
        "cases": results.collect::<Value>(),
    })
}

fn find(names: &[&str]) -> Option<PathBuf> {
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH")?).collect();
    let mut places = names.iter().flat_map(|name| folders.iter().map(move |one| one.join(name)));
    places.find(|place| place.is_file())
}

fn is_root() -> Result<bool> {
    Ok(shell::output(command("id").arg("-u"))?.trim() == "0")
}

/// Only root on a system with apt, as in a CI container, gets it installed.
fn chromium() -> Result<PathBuf> {
    if find(&NAMES).is_none() && find(&["apt-get"]).is_some() && is_root()? {
        say("==> installing chromium with apt-get");
        for args in [&["update"][..], &["install", "--yes", "--no-install-recommends", "chromium"]]
        {
            let mut apt = command("apt-get");
            shell::output(
                apt.env("DEBIAN_FRONTEND", "noninteractive").stdin(Stdio::null()).args(args),
            )?;
        }
    }
    let Some(browser) = find(&NAMES) else {
        bail!(
            "the browser test needs one of {} on PATH; on Debian, run `sudo apt-get install chromium`",
            NAMES.join(", ")
        );
    };
    Ok(browser)
}
