//! The input of a rule: one parsed module, and where to report findings.

use hookspan_core::{Diagnostic, Rule};
use oxc_span::Span;

use super::facts::Facts;
use crate::agents::omp::source::scan::{File, Function};

pub(super) struct Module<'a> {
    pub file: &'a File,
    pub facts: &'a Facts,
    pub found: &'a mut Vec<Diagnostic>,
    /// The events whose data its handlers rewrite.
    pub rewritten: Vec<String>,
}

impl Module<'_> {
    pub(super) fn report(&mut self, rule: &'static Rule, span: Span, message: String) {
        self.found.push(self.file.finding(rule, span, message));
    }

    /// Whether `span` is in `function` itself, and not in a function inside it.
    pub(super) fn owns(&self, function: &Function, span: Span) -> bool {
        let around =
            self.file.outline.functions.iter().filter(|one| one.span.contains_inclusive(span));
        let is_method = || {
            let mut calls = self.file.outline.calls.iter();
            calls.any(|call| {
                call.span != span
                    && call.span.contains_inclusive(span)
                    && call.span.start > function.span.start
            })
        };
        function.span.contains_inclusive(span)
            && around.map(|one| one.span).min_by_key(|one| one.size()) == Some(function.span)
            && !is_method()
    }
}
