//! The input of a rule: one handler in a file of hooks, and where to report findings.

use std::ops::Range;

use hookspan_core::{Diagnostic, Fix, Places, Rule};

use super::site::Site;
use crate::{
    agents::claude::source::run_settings::RunSettings,
    command::table::Row,
    syntax::document::{Document, Node},
};

/// One handler under a known event.
pub(super) struct Entry<'a> {
    pub row: &'static Row,
    pub group: &'a Node,
    pub handler: &'a Node,
}

impl Entry<'_> {
    pub(super) fn text(&self, key: &str) -> Option<&str> {
        self.handler.get(key)?.as_str()
    }

    pub(super) fn is_set(&self, key: &str) -> bool {
        self.handler.get(key).and_then(Node::scalar).is_some_and(|value| *value == true)
    }

    pub(super) fn matcher(&self) -> Option<&str> {
        self.group.get("matcher")?.as_str()
    }
}

/// One file under review, and where its findings go.
pub(super) struct FileReview<'a> {
    pub document: &'a Document,
    pub site: &'a Site,
    pub run_settings: &'a RunSettings,
    pub places: &'a Places,
    pub found: &'a mut Vec<Diagnostic>,
}

impl FileReview<'_> {
    pub(super) fn report(
        &mut self,
        rule: &'static Rule,
        span: &Range<usize>,
        message: impl Into<String>,
    ) {
        self.report_with_fix(rule, span, message, None);
    }

    pub(super) fn report_with_fix(
        &mut self,
        rule: &'static Rule,
        span: &Range<usize>,
        message: impl Into<String>,
        fix: Option<Fix>,
    ) {
        self.found.push(Diagnostic { fix, ..self.document.finding(rule, span, message) });
    }
}
