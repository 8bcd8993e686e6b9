//! Finds a plugin through Claude Code's records of installed plugins and marketplaces.

use std::{
    cell::OnceCell,
    collections::HashMap,
    path::{Path, PathBuf},
    rc::Rc,
};

use hookspan_core::{Places, absolute};

use crate::{
    agents::claude::source::{folders, settings::Layer},
    syntax::document::{self, Document, Node},
};

const CATALOG: &str = ".claude-plugin/marketplace.json";

/// A plugin of a marketplace.
pub(super) struct Listed {
    pub root: PathBuf,
    /// The file that holds its [`entry`].
    pub record: Option<Rc<Document>>,
    /// Whether Claude Code loads it. If not, `root` is the marketplace's copy.
    pub is_installed: bool,
}

/// Each file is read once, and only if a plugin needs it.
pub(super) struct Store<'a> {
    places: &'a Places,
    layers: &'a [Layer],
    installed: OnceCell<Option<Rc<Document>>>,
    catalogs: HashMap<PathBuf, Option<Rc<Document>>>,
    known: OnceCell<Option<Rc<Document>>>,
}

impl<'a> Store<'a> {
    pub(super) fn new(places: &'a Places, layers: &'a [Layer]) -> Self {
        let (installed, catalogs, known) = Default::default();
        Self { places, layers, installed, catalogs, known }
    }

    /// The plugin `id`, if it is anywhere on this machine. An error is hookspan's own failure.
    pub(super) fn find(&mut self, id: &str) -> Result<Option<Listed>, document::ReadError> {
        let places = self.places;
        let installed = self.once(&self.installed, "installed_plugins.json")?;
        let install = installed.as_ref().and_then(|list| nearest(&list.root, id, places));
        let copy = install.and_then(|install| install.get("installPath")?.as_str());
        let copy = copy.map(|path| places.resolve(path)).filter(|root| root.is_dir());
        let declared = install.and_then(|install| install.get("entryDeclarations"));
        let marketplace = self.marketplace(id.split_once('@').map_or("", |(_, name)| name))?;
        let is_local = marketplace.as_ref().is_some_and(|(_, is_local)| *is_local);
        let as_installed = |root| Listed { root, record: installed.clone(), is_installed: true };
        if let Some(root) = copy.clone().filter(|_| declared.is_some() && !is_local) {
            return Ok(Some(as_installed(root)));
        }

        let folder = marketplace.map(|(folder, _)| folder);
        let record = folder.as_ref().map(|folder| self.catalog(folder)).transpose()?.flatten();
        let listed = record.as_ref().and_then(|catalog| entry(catalog, id, places));
        let relative = listed.and_then(|entry| entry.get("source"));
        let relative = relative.or_else(|| declared?.get("relativeSource")).and_then(Node::as_str);
        let source = folder.zip(relative).map(|(base, path)| absolute(path, &base, &places.home));
        let source = source.filter(|root| root.is_dir());
        let record = if listed.is_some() { record.clone() } else { installed.clone() };
        // A plugin of a marketplace that is a local folder runs from there, installed or not.
        let is_installed = copy.is_some() || is_local;
        let root = if is_local { source.or(copy) } else { copy.or(source) };
        Ok(root.map(|root| Listed { root, record, is_installed }))
    }

    fn once(
        &self,
        cell: &OnceCell<Option<Rc<Document>>>,
        name: &str,
    ) -> Result<Option<Rc<Document>>, document::ReadError> {
        if let Some(document) = cell.get() {
            return Ok(document.clone());
        }
        let document = document::try_load(&folders::plugins(self.places).join(name), self.places)?;
        Ok(cell.get_or_init(|| document.map(Rc::new)).clone())
    }

    fn catalog(&mut self, folder: &Path) -> Result<Option<Rc<Document>>, document::ReadError> {
        if !self.catalogs.contains_key(folder) {
            let catalog = document::try_load(&folder.join(CATALOG), self.places)?;
            self.catalogs.insert(folder.into(), catalog.map(Rc::new));
        }
        Ok(self.catalogs[folder].clone())
    }

    /// A marketplace's folder, and whether that is the marketplace itself and not a copy.
    fn marketplace(&self, name: &str) -> Result<Option<(PathBuf, bool)>, document::ReadError> {
        let known = self.once(&self.known, "known_marketplaces.json")?;
        let known = known.as_ref().and_then(|known| known.root.get(name));
        let mut layers = self.layers.iter().rev();
        let declared =
            layers.find_map(|layer| layer.document.root.get("extraKnownMarketplaces")?.get(name));
        let path = |node: Option<&Node>| Some(self.places.resolve(node?.as_str()?));
        let local = |about: &Node| {
            let source = about.get("source")?;
            let is_folder = source.get("source")?.as_str() == Some("directory");
            path(source.get("path")).filter(|_| is_folder)
        };
        let copy = || Some((path(known?.get("installLocation"))?, false));
        Ok(known.or(declared).and_then(local).map(|folder| (folder, true)).or_else(copy))
    }
}

/// What a marketplace says about the plugin `id`, in its catalog or in the record of installs.
pub(crate) fn entry<'a>(record: &'a Document, id: &str, places: &Places) -> Option<&'a Node> {
    match record.root.get("plugins")?.items() {
        Some(entries) => {
            let name = id.split('@').next();
            entries.iter().find(|entry| entry.get("name").and_then(Node::as_str) == name)
        }
        None => nearest(&record.root, id, places)?.get("entryDeclarations"),
    }
}

/// One for another project comes last, and still counts: that may be this one's main work tree.
fn nearest<'a>(list: &'a Node, id: &str, places: &Places) -> Option<&'a Node> {
    let entry = list.get("plugins")?.get(id)?;
    let distance = |install: &&Node| match install.get("projectPath").and_then(Node::as_str) {
        Some(project) if Path::new(project) == places.project => 0,
        None => 1,
        Some(_) => 2,
    };
    entry.items().unwrap_or(std::slice::from_ref(entry)).iter().min_by_key(distance)
}
