//! Keeps track of the keys that hookspan has added to a plugin's manifests, so that it changes and
//! removes only those.

use std::collections::BTreeMap;

use hookspan_core::{Fault, adapter::Files};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    package::keys::Keys,
    syntax::{document::Node, splice::Editor},
};

/// What hookspan has added, by file.
pub(super) type Added = BTreeMap<String, AddedToFile>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct AddedToFile {
    /// Whether there was no such file.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) created: bool,
    /// The file's whole text, if it had no keys.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    blank: Option<String>,
    keys: BTreeMap<String, AddedKey>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct AddedKey {
    value: Value,
    /// The author's empty value, as they had spelled it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    replaced: Option<String>,
    /// Whether this run has asked for it.
    #[serde(skip)]
    is_wanted: bool,
}

pub(super) struct Additions<'a> {
    pub(super) files: &'a mut dyn Files,
    pub(super) added: Added,
}

impl Additions<'_> {
    fn open(&self, file: &str) -> Result<Editor, Fault> {
        Editor::open(file, &self.files.read(file)?.unwrap_or_default())
    }

    fn set(&mut self, file: &str, key: &str, value: Value) -> Result<(), Fault> {
        let before = self.files.read(file)?;
        let is_authors = self.authors(file, key)?.is_some();
        let mut editor = self.open(file)?;
        let record = self.added.entry(file.into()).or_insert_with(|| AddedToFile {
            created: before.is_none(),
            blank: before.filter(|_| editor.document.root.members().is_empty()),
            keys: BTreeMap::new(),
        });
        let mut replaced = record.keys.remove(key).and_then(|earlier| earlier.replaced);
        match editor.find(&[key]) {
            Some(node) if node.to_value() == value => {}
            Some(node) => {
                let span = node.span.clone();
                if is_authors {
                    replaced = Some(editor.document.text[span.clone()].into());
                }
                editor.replace(span, &value)?;
            }
            None => editor.append(&[], Some(key), value.clone())?,
        }
        record.keys.insert(key.into(), AddedKey { value, replaced, is_wanted: true });
        self.files.write(file, editor.document.text);
        Ok(())
    }

    /// Takes out each key that was not asked for in this run, unless the author has changed it.
    /// Returns what remains added.
    pub(super) fn finish(mut self) -> Result<Added, Fault> {
        let mut remaining = Added::new();
        for (file, mut record) in std::mem::take(&mut self.added) {
            let unwanted = Vec::from_iter(record.keys.extract_if(.., |_, key| !key.is_wanted));
            if !unwanted.is_empty() && self.files.read(&file)?.is_some() {
                self.take_out(&file, &record, unwanted)?;
            }
            remaining.extend((!record.keys.is_empty()).then_some((file, record)));
        }
        Ok(remaining)
    }

    fn take_out(
        &mut self,
        file: &str,
        record: &AddedToFile,
        keys: Vec<(String, AddedKey)>,
    ) -> Result<(), Fault> {
        let mut editor = self.open(file)?;
        for (key, added) in keys {
            let own = editor.find(&[&key]).filter(|node| node.to_value() == added.value);
            let Some(span) = own.map(|node| node.span.clone()) else { continue };
            match added.replaced {
                Some(text) => editor.apply(vec![(span, text)])?,
                None => editor.remove(&span)?,
            }
        }
        match (editor.document.root.members().is_empty(), &record.blank) {
            (true, _) if record.created => self.files.remove(file),
            (true, Some(blank)) => self.files.write(file, blank.clone()),
            _ => self.files.write(file, editor.document.text),
        }
        Ok(())
    }
}

impl Keys for Additions<'_> {
    fn authors(&self, file: &str, key: &str) -> Result<Option<Value>, Fault> {
        let own = self.added.get(file).and_then(|record| record.keys.get(key));
        let present = self.open(file)?.find(&[key]).map(Node::to_value);
        Ok(present.filter(|present| own.is_none_or(|own| own.value != *present)))
    }

    fn suggest(&mut self, file: &str, key: &str, value: Value) -> Result<Value, Fault> {
        match self.authors(file, key)? {
            Some(authors) => Ok(authors),
            None => self.set(file, key, value.clone()).map(|()| value),
        }
    }

    fn require(&mut self, file: &str, key: &str, value: Value) -> Result<(), Fault> {
        match self.authors(file, key)? {
            Some(authors) if authors == value => Ok(()),
            Some(authors) if ![json!({}), json!([]), Value::Null].contains(&authors) => {
                let editor = self.open(file)?;
                let line = editor.find(&[key]).map_or(1, |node| editor.document.line(node));
                let cause = format!("`{key}` is set here already, and must be {value}");
                let way_out =
                    "Nothing was written. Remove that key, or leave this agent out of `--to`.";
                Err(Fault::new(format!("{file}:{line}"), cause, way_out))
            }
            _ => self.set(file, key, value),
        }
    }
}
