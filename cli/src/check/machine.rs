//! Prints findings for programs: JSON, SARIF 2.1.0 and GitHub Actions annotations.

use std::{fmt::Write, path::Path};

use hookspan_adapters::check::{Findings, rules};
use hookspan_core::{Diagnostic, Places, Position, Rule, Severity};
use serde_json::{Value, json};

/// A finding at one place.
struct Mention<'a> {
    rule: &'static Rule,
    severity: Severity,
    file: &'a str,
    position: &'a Position,
    message: String,
}

fn message(diagnostic: &Diagnostic) -> String {
    match diagnostic.run_by.first() {
        Some((file, at)) => format!("{} (run by {file}:{})", diagnostic.message, at.line),
        None => diagnostic.message.clone(),
    }
}

/// Each finding, followed by a note at every entry that runs its script. These formats are read file by
/// file, so someone who only looks at the settings must see it too.
fn mentions(findings: &Findings) -> impl Iterator<Item = Mention<'_>> {
    findings.diagnostics.iter().flat_map(|one| {
        let Diagnostic { rule, file, position, .. } = one;
        let own = Mention { rule, severity: rule.severity, file, position, message: message(one) };
        let notes = one.run_by.iter().map(move |(settings, at)| Mention {
            rule,
            severity: Severity::Note,
            file: settings,
            position: at,
            message: format!("this hook runs {file}:{}, where {}", position.line, one.message),
        });
        [own].into_iter().chain(notes)
    })
}

pub(super) fn json(findings: &Findings) -> Value {
    let diagnostics =
        mentions(findings).map(|Mention { rule, severity, file, position, message }| {
            json!({
                "code": rule.code, "severity": severity,
                "file": file, "line": position.line, "column": position.column,
                "message": message, "consequence": rule.consequence, "fix": rule.fix,
            })
        });
    json!({
        "diagnostics": diagnostics.collect::<Vec<_>>(),
        "files": findings.files,
        "silenced": findings.silenced,
        "faults": findings.faults.iter().map(ToString::to_string).collect::<Vec<_>>(),
    })
}

/// The file's path from the current folder, which in CI is the checkout, or else from the root.
fn path_from_here(file: &str, places: &Places) -> String {
    let path = places.resolve(file);
    let here = std::env::current_dir().unwrap_or_default();
    let below = |base: &Path| path.strip_prefix(base).ok();
    below(&here).or_else(|| below(&places.project)).unwrap_or(&path).to_string_lossy().into_owned()
}

pub(super) fn github(findings: &Findings, places: &Places) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let mut text = String::new();
    for Mention { rule, severity, file, position, message } in mentions(findings) {
        let level = if severity == Severity::Note { "notice" } else { severity.name() };
        let file = data(&path_from_here(file, places)).replace(':', "%3A").replace(',', "%2C");
        let Position { line, column, width, .. } = position;
        let body = data(&format!("{message}\n{}\n{}", rule.consequence, rule.fix));
        let end = column + width;
        let code = rule.code;
        let _ = writeln!(
            text,
            "::{level} file={file},line={line},col={column},endColumn={end},title={code}::{body}"
        );
    }
    text
}

pub(super) fn sarif(findings: &Findings, places: &Places) -> Value {
    let location = |file: &str, at: &Position| {
        json!({"physicalLocation": {
            "artifactLocation": {"uri": uri(&path_from_here(file, places))},
            "region": {"startLine": at.line, "startColumn": at.column, "endColumn": at.column + at.width},
        }})
    };
    let results = findings.diagnostics.iter().map(|one| {
        let related = one.run_by.iter().map(|(file, at)| location(file, at));
        json!({
            "ruleId": one.rule.code,
            "level": one.rule.severity,
            "message": {"text": format!("{}. {}", message(one), one.rule.consequence)},
            "locations": [location(&one.file, &one.position)],
            "relatedLocations": related.collect::<Vec<_>>(),
        })
    });
    let rules = rules().into_iter().map(|rule| {
        json!({
            "id": rule.code,
            "shortDescription": {"text": rule.consequence},
            "help": {"text": rule.fix},
            "defaultConfiguration": {"level": rule.severity},
        })
    });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "hookspan",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules.collect::<Vec<_>>(),
            }},
            "invocations": [{"executionSuccessful": findings.faults.is_empty()}],
            "columnKind": "unicodeCodePoints",
            "results": results.collect::<Vec<_>>(),
        }],
    })
}

fn uri(path: &str) -> String {
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    let spelt = path.bytes().map(|byte| match byte {
        b'/' | b'.' | b'-' | b'_' | b'~' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    });
    [scheme.to_owned()].into_iter().chain(spelt).collect()
}
