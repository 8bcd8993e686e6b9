//! The macro that defines a table of the linter's rules.

/// Defines each rule under its name, and `RULES` as the list of them all. A row has the code and
/// the severity, then what the agent does, then what the user should change.
macro_rules! rules {
    ($($name:ident: $code:literal, $severity:ident, $consequence:literal, $fix:literal;)*) => {
        $(pub(crate) static $name: hookspan_core::Rule = hookspan_core::Rule {
            code: $code,
            severity: hookspan_core::Severity::$severity,
            consequence: $consequence,
            fix: $fix,
        };)*
        pub(crate) static RULES: &[&hookspan_core::Rule] = &[$(&$name),*];
    };
}

pub(crate) use rules;
