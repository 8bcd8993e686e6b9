//! Tests that the cases and the specification in `docs/spec/` agree.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use hookspan_core::System;

use crate::{Level, Suite};

/// The level of each requirement, from the rows of the specification's tables.
fn requirements(dialect: System) -> BTreeMap<String, Level> {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../docs/spec/{dialect}.md"));
    let prefix = format!("| {}-", dialect.name().to_uppercase());
    let mut found = BTreeMap::new();
    for row in fs::read_to_string(file).unwrap().lines().filter(|line| line.starts_with(&prefix)) {
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        let level = serde_json::from_value(cells[2].into()).expect(row);
        assert!(found.insert(cells[1].to_owned(), level).is_none(), "{} is there twice", cells[1]);
    }
    found
}

#[test]
fn every_case_cites_a_requirement_of_its_own_level() {
    for &dialect in System::SOURCES {
        let known = requirements(dialect);
        let suite = Suite::load(None, Some(dialect), &[]).unwrap();
        let astray =
            suite.cases().iter().filter(|case| known.get(&case.requirement) != Some(&case.level));
        let astray: Vec<_> = astray.map(|case| (&case.id, &case.requirement, case.level)).collect();
        assert!(astray.is_empty(), "{astray:#?}");
    }
}

#[test]
fn every_requirement_has_a_case() {
    for &dialect in System::SOURCES {
        let mut untested = requirements(dialect);
        assert!(!untested.is_empty(), "{dialect} has no requirements");
        for case in Suite::load(None, Some(dialect), &[]).unwrap().cases() {
            untested.remove(&case.requirement);
        }
        assert!(untested.is_empty(), "{untested:#?}");
    }
}
