//! Prints findings for people: the line with its span marked, the consequence and the fix.

use std::{collections::HashMap, ops::Range};

use annotate_snippets::{AnnotationKind, Element, Level, Origin, Renderer, Snippet};
use hookspan_adapters::{check::text_of, secrets};
use hookspan_core::{Diagnostic, Places, Position, Severity};

use crate::output;

/// How many characters are kept on each side of a mark, in a line too long to show.
const MARGIN: usize = 2000;

pub(super) fn render(diagnostics: &[Diagnostic], places: &Places) -> String {
    let mut files = Files { places, lines: HashMap::new() };
    let mut text = String::new();
    let mut repeats: HashMap<_, Vec<&Diagnostic>> = HashMap::new();
    diagnostics
        .iter()
        .for_each(|one| repeats.entry((one.rule.code, &one.message)).or_default().push(one));
    for Diagnostic { rule, file, position, message, run_by, .. } in diagnostics {
        // A repeated finding is shown once, at its first place.
        let Some(same) = repeats.remove(&(rule.code, message)) else { continue };
        let level = match rule.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            _ => Level::NOTE,
        };
        let title = level.primary_title(output::clipped(message, 300)).id(rule.code);
        let mut group = title.element(files.excerpt(file, position, None));
        for (file, position) in run_by.iter().take(3) {
            group = group.element(files.excerpt(file, position, Some("run by this hook")));
        }
        if same.len() > 1 {
            group = group.element(Level::NOTE.message(other_places(&same[1..])));
        }
        let group = group
            .element(Level::NOTE.message(rule.consequence))
            .element(Level::HELP.message(rule.fix));
        text += &Renderer::styled().render(&[group]);
        text += "\n\n";
    }
    text
}

fn other_places(repeats: &[&Diagnostic]) -> String {
    let in_file = |all: &[&Diagnostic]| {
        let lines: Vec<_> = all.iter().map(|one| one.position.line.to_string()).collect();
        format!("{}:{}", output::name(&all[0].file), lines.join(", "))
    };
    let files: Vec<_> =
        repeats.chunk_by(|one, other| one.file == other.file).map(in_file).collect();
    let all = format!("And {} at {}", output::count(repeats.len(), "more time"), files.join("; "));
    output::wrapped(&output::clipped(&all, 400), "").trim_end().into()
}

struct Files<'a> {
    places: &'a Places,
    lines: HashMap<String, Vec<String>>,
}

impl Files<'_> {
    fn excerpt(
        &mut self,
        file: &str,
        at: &Position,
        label: Option<&'static str>,
    ) -> Element<'static> {
        let lines = self.lines.entry(file.into()).or_insert_with(|| {
            let text =
                secrets::hide_in_place(&text_of(&self.places.resolve(file)).unwrap_or_default());
            text.trim_start_matches('\u{feff}').lines().map(String::from).collect()
        });
        let name = output::name(file);
        let number = at.line as usize;
        let column = at.column as usize;
        if *at == Position::START {
            return Origin::path(name).into();
        }
        let line = lines.get(number.saturating_sub(1)).filter(|_| column <= MARGIN);
        let Some(line) = line else {
            return Origin::path(name).line(number).char_column(column).into();
        };
        let (line, span) = marked(line, column.saturating_sub(1), at.width as usize);
        let kind = if label.is_some() { AnnotationKind::Context } else { AnnotationKind::Primary };
        let snippet = Snippet::source(line).line_start(number).path(name);
        snippet.annotation(kind.span(span).label(label)).into()
    }
}

/// The line without terminal control characters, and the byte range of `width` characters from `start`.
fn marked(line: &str, start: usize, width: usize) -> (String, Range<usize>) {
    let tame = |c: char| if c.is_control() && c != '\t' { char::REPLACEMENT_CHARACTER } else { c };
    let line: String = line.chars().take(start + MARGIN).map(tame).collect();
    let byte = |index| line.char_indices().nth(index).map_or(line.len(), |(byte, _)| byte);
    let span = byte(start)..byte(start + width);
    (line, span)
}
