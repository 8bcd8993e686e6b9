//! Registers the bridge with Aru, as one fixed plugin file for each scope.

use std::{fs, path::Path, sync::Arc};

use hookspan_core::{
    Fault, Places, Scope,
    adapter::{Files, Host, HostInfo, HostSession, Link, Registration},
    engine::find_programs,
};
use serde_json::Value;

use super::{Shim, capabilities::CAPABILITIES};
use crate::{
    agents::aru::{Aru, source::FOLDERS},
    module::shim,
};

/// Where a scope's shim goes. The names differ because Aru loads one plugin of each name.
fn shim_path(scope: Scope) -> &'static str {
    match scope {
        Scope::User => "~/.aru/plugins/hookspan_user.py",
        Scope::Local => ".aru/plugins/hookspan_local.py",
        Scope::Project => ".aru/plugins/hookspan.py",
    }
}

impl Host for Aru {
    fn info(&self) -> HostInfo {
        // `.agents` is not among the marks, since many agents read it.
        HostInfo { capabilities: &CAPABILITIES, marks: &[".aru", "aru.json"] }
    }

    fn files(&self, scope: Scope, _: &Places) -> Vec<String> {
        vec![shim_path(scope).into()]
    }

    /// pip, pipx and uv all put the program in `bin`, and the package's record in the `lib` beside it.
    fn installed_version(&self, places: &Places) -> Option<String> {
        let folders = places.var("PATH")?;
        let program = find_programs(Path::new("aru"), &folders).next()?.canonicalize().ok()?;
        let inside = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
        let pythons = inside(&program.ancestors().nth(2)?.join("lib"));
        pythons.flat_map(|python| inside(&python.path().join("site-packages"))).find_map(|entry| {
            let name = entry.file_name().into_string().ok()?;
            Some(name.strip_prefix("aru_code-")?.strip_suffix(".dist-info")?.into())
        })
    }

    fn register(&self, bridge: &Registration<'_>, files: &mut dyn Files) -> Result<Value, Fault> {
        shim::install(shim_path(bridge.scope), &super::shim::text(), files).map(|()| Value::Null)
    }

    fn unregister(&self, bridge: &Registration<'_>, files: &mut dyn Files) -> Result<(), Fault> {
        shim::remove(shim_path(bridge.scope), files)
    }

    fn ignores(&self, scope: Scope, places: &Places) -> Option<String> {
        let (own, name) = shim_path(scope).rsplit_once('/')?;
        let earlier = FOLDERS
            .iter()
            .map(|(_, folder)| folder)
            .take_while(|folder| places.resolve(folder) != places.resolve(own));
        let hider = earlier
            .map(|folder| format!("{folder}/{name}"))
            .find(|file| places.resolve(file).exists())?;
        Some(format!("{hider} has the same name, and hides it"))
    }

    fn open(&self, link: Arc<dyn Link>) -> Arc<dyn HostSession> {
        Arc::new(Shim::new(link))
    }
}
