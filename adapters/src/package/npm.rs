//! Makes a plugin an npm package, for the agents that install modules.

use hookspan_core::Fault;
use serde_json::{Value, json};

use super::Package;

const MANIFEST: &str = "package.json";

/// Writes `shim`, and has `key` in a `package.json` lead to it. `value` gets the shim's path.
///
/// That is the plugin's own `package.json`, unless `is_taken` or the author has set one of the
/// `rivals`. Returns the folder of the package.
pub(crate) fn write(
    package: &mut Package<'_>,
    shim: String,
    (key, value): (&str, fn(&str) -> Value),
    rivals: &[&str],
    mut is_taken: bool,
) -> Result<String, Fault> {
    let shim = package.add_starter("ts", shim);
    for rival in rivals.iter().chain([&key]) {
        is_taken |= package.keys.authors(MANIFEST, rival)?.is_some();
    }
    if is_taken {
        let about = package.about;
        let entry = value(&format!("./{shim}"));
        package
            .add_json(MANIFEST, &json!({"name": about.name, "version": about.version, key: entry}));
        return Ok(package.folder());
    }
    // It never gets a `type`, which would change how Node reads the hooks' own scripts.
    package.describe_in(MANIFEST)?;
    package.keys.require(MANIFEST, key, value(&format!("./{}/{shim}", package.folder())))?;
    Ok(".".into())
}
