//! Variables as shell code that sets them.

use std::collections::BTreeMap;

use crate::syntax::shell::quoted;

/// Names that a shell cannot export are left out: they would be code.
pub(crate) fn script(variables: &BTreeMap<String, String>) -> String {
    let is_name = |name: &str| {
        name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let named = variables.iter().filter(|(name, _)| is_name(name));
    named.map(|(name, value)| format!("export {name}={}\n", quoted(value))).collect()
}
