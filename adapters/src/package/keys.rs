//! Adds keys to the manifests in a plugin's folder, which the author may have written.

use hookspan_core::Fault;
use serde_json::Value;

/// The top-level keys of JSON files. A file that does not exist is created.
pub(crate) trait Keys {
    /// The value that the author has given `key`, if they have.
    fn authors(&self, file: &str, key: &str) -> Result<Option<Value>, Fault>;

    /// Sets `key` unless the author has. Returns the value that it then has.
    fn suggest(&mut self, file: &str, key: &str, value: Value) -> Result<Value, Fault>;

    /// Sets `key`. It fails if the author has given it another value that is not empty.
    fn require(&mut self, file: &str, key: &str, value: Value) -> Result<(), Fault>;
}
