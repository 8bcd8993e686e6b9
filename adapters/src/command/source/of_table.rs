//! Implements [`Source`] from an agent's table.

use std::collections::{BTreeMap, BTreeSet};

use hookspan_core::{
    Fault, Hook, Places, Scope, System,
    adapter::{AnswerWords, Files, Layout, Reading, Selection, SettingsSource, Source},
};

use super::{file::read_alone, words, write};
use crate::command::table::Table;

impl Source for Table {
    fn layout(&self) -> Layout {
        self.loading.layout
    }

    fn read(&self, places: &Places, selection: &Selection) -> Reading {
        (self.loading.find)(places, selection)
    }

    fn obstacles(&self, hook: &Hook, places: &Places) -> Vec<Fault> {
        (self.loading.obstacles)(hook, places)
    }

    fn write(
        &self,
        hooks: &[Hook],
        _: &BTreeMap<String, String>,
        scope: Scope,
        files: &mut dyn Files,
    ) -> Result<(), Fault> {
        let mut plain = Vec::new();
        for hook in hooks {
            plain.extend((self.loading.goes_in_settings)(hook, files)?.then(|| hook.clone()));
        }
        write::write(self, &plain, scope, files)
    }
}

impl SettingsSource for Table {
    fn words(&self, hook: &Hook, places: &Places) -> Option<BTreeSet<String>> {
        let code = (self.loading.code)(hook, places);
        code.is_whole.then_some(code.words)
    }

    fn answer_words(&self) -> &'static AnswerWords {
        &words::ANSWER_WORDS
    }

    fn imports(&self) -> Option<System> {
        self.loading.imports
    }

    fn remove(&self, hooks: &[Hook], files: &mut dyn Files) -> Result<(), Fault> {
        write::remove(self, hooks, files)
    }

    fn write_copy(&self, hooks: &[Hook], scope: Scope, places: &Places) -> Result<String, Fault> {
        write::new_file(self, hooks, scope, (self.loading.copied_settings)(scope, places))
    }

    fn read_copy(&self, file: &str, scope: Scope, places: &Places) -> Reading {
        read_alone(self, file, scope, places)
    }
}
