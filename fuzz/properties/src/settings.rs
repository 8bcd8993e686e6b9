//! Reading Claude Code's settings, and editing them in place.

use std::{collections::BTreeMap, sync::LazyLock};

use hookspan_adapters::adapter;
use hookspan_core::{
    Fault, Places, Scope, System,
    adapter::{Files, Registration},
    json,
};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
struct Memory(BTreeMap<String, String>);

impl Files for Memory {
    fn read(&self, path: &str) -> Result<Option<String>, Fault> {
        Ok(self.0.get(path).cloned())
    }

    fn write(&mut self, path: &str, text: String) {
        self.0.insert(path.into(), text);
    }

    fn remove(&mut self, path: &str) {
        self.0.remove(path);
    }

    fn places(&self) -> &Places {
        static NOWHERE: LazyLock<Places> = LazyLock::new(|| Places::new("/project", "/home/me"));
        &NOWHERE
    }
}

/// Registering puts the bridge where a JSON parser finds it, doing so twice changes nothing, and
/// undoing it restores every byte. The input is the text of both files that are edited.
pub fn settings(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let host = adapter(System::Claude).host;
    let scope = Scope::Project;
    let manifest = ".hookspan/claude.json";
    let places = Places::new("/project", "/home");
    let first = Registration { has_tools: true, ..Registration::new(scope, manifest, &places) };
    let before = Memory(
        host.files(scope, &places).into_iter().map(|file| (file, text.to_string())).collect(),
    );
    let mut files = before.clone();
    let Ok(receipt) = host.register(&first, &mut files) else { return };
    let registered = files.clone();
    let written = files.0[".claude/settings.json"].trim_start_matches('\u{feff}');
    // Numbers and depths that are beyond this parser are not beyond Claude Code's.
    if let Ok(settings) = json::parse::<Value>(written.as_bytes()) {
        assert!(settings["hooks"]["PreToolUse"].to_string().contains(manifest), "{written}");
    }

    let again = Registration { receipt: &receipt, ..first };
    assert_eq!(host.register(&again, &mut files).as_ref(), Ok(&receipt));
    assert_eq!(files, registered);
    assert_eq!(host.unregister(&again, &mut files), Ok(()));
    // Entries of hookspan's own that were there before go too.
    if !text.contains("--host claude") {
        assert_eq!(files, before);
    }
}
