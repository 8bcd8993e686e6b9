//! The plugins that installed Python packages declare as entry points.

use hookspan_core::{Handler, Hook, Origin, Position, Scope, System};

use super::{Reader, sorted_entries};
use crate::{aru::rules, disk};

/// Where the usual installers put Aru, and so the packages whose entry points it loads.
const INSTALLATIONS: &[&str] = &[
    ".venv",
    "~/.local/share/uv/tools/aru-code",
    "~/.local/share/pipx/venvs/aru-code",
    "~/.local/pipx/venvs/aru-code",
    "~/.local",
];

impl Reader<'_> {
    pub(super) fn load_entry_points(&mut self) {
        let libraries = INSTALLATIONS.iter().map(|prefix| self.places.resolve(prefix).join("lib"));
        let pythons = libraries.flat_map(|library| sorted_entries(&library).unwrap_or_default());
        let mut sites = pythons.map(|python| python.join("site-packages"));
        let Some(site) = sites.find(|site| site.join("aru/plugins").is_dir()) else { return };
        for package in self.look_in(Scope::User, &self.places.portable(&site)) {
            let table = package.join("entry_points.txt");
            let text = disk::glance(&table);
            let section =
                text.lines().map(str::trim).skip_while(|line| *line != "[aru.plugins]").skip(1);
            let entries = section.take_while(|line| !line.starts_with('['));
            for (name, target) in entries.filter_map(|line| line.split_once('=')) {
                let (name, target) = (name.trim(), target.trim());
                let stem = target.replace('.', "/");
                let files = [format!("{stem}/__init__.py"), format!("{stem}.py")];
                let mut origin = Origin::new(Scope::User, self.places.portable(&table));
                if self
                    .reading
                    .hooks
                    .iter()
                    .filter_map(Hook::module)
                    .any(|listed| listed.by_name && listed.path == name)
                {
                    continue;
                }
                if target.contains(':') {
                    let why = format!("the entry point `{target}` does not name a module");
                    self.skip(origin, &rules::PLUGIN_NOT_FOUND, Position::START, why);
                } else if let Some(path) =
                    files.iter().map(|file| site.join(file)).find(|path| path.is_file())
                {
                    origin.file = self.places.portable(&path);
                    self.load_named(name, origin);
                } else {
                    let mut module = self.module(target.into());
                    module.by_name = true;
                    self.reading.hooks.push(Hook::new(
                        System::Aru,
                        Handler::Python(module),
                        origin,
                    ));
                }
            }
        }
    }
}
