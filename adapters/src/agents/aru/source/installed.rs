//! The plugins that installed Python packages declare as entry points.

use std::path::{Path, PathBuf};

use hookspan_core::{Handler, Hook, Origin, Position, Scope, System};

use super::{Reader, installation, rules};
use crate::disk;

impl Reader<'_> {
    pub(super) fn load_entry_points(&mut self) {
        installation::sites(self.places).iter().for_each(|site| self.load_site(site));
    }

    fn load_site(&mut self, site: &Path) {
        let is_record = |path: &PathBuf| {
            path.extension().is_some_and(|ending| ending == "dist-info" || ending == "egg-info")
        };
        for package in
            self.look_in(Scope::User, &self.places.portable(site)).into_iter().filter(is_record)
        {
            let table = package.join("entry_points.txt");
            let text = disk::start_of_text(&table);
            let section =
                text.lines().map(str::trim).skip_while(|line| *line != "[aru.plugins]").skip(1);
            let entries = section.take_while(|line| !line.starts_with('['));
            for (name, target) in entries.filter_map(|line| line.split_once('=')) {
                let name = name.trim();
                let target = target.trim();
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
