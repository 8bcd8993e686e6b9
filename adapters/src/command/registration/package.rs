//! Writes the entries and the launcher by which a plugin calls the bridge.

use hookspan_core::Fields;
use serde_json::Value;

use super::{entry_line, launcher};
use crate::{command::table::HostTable, package::Package};

/// Adds the launcher to `package`, and returns the object of events. `first` and `folder` are as in
/// [`entry_line::plugin_handler`], and `entry` makes an event's list from its handler.
pub(crate) fn events(
    table: &HostTable,
    package: &mut Package<'_>,
    (first, folder): (&str, &str),
    entry: impl Fn(Value) -> Value,
) -> Fields {
    package.add_starter("sh", launcher::of_package(table, package));
    let rows = table.registered(package.events);
    rows.map(|row| (row.name.into(), entry(entry_line::plugin_handler(table, row, first, folder))))
        .collect()
}
