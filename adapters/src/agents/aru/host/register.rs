//! Registering the bridge with Aru: one fixed plugin file for each scope.

use std::{fs, path::Path, sync::Arc};

use hookspan_core::{
    Fault, Places, Scope,
    adapter::{Capabilities, Files, Host, HostSession, Link, Registration, Transport},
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
        _ => ".aru/plugins/hookspan.py",
    }
}

impl Host for Aru {
    fn capabilities(&self) -> &'static Capabilities {
        &CAPABILITIES
    }

    fn files(&self, scope: Scope) -> Vec<String> {
        vec![shim_path(scope).into()]
    }

    /// Many agents read `.agents`.
    fn marks(&self) -> &'static [&'static str] {
        &[".aru", "aru.json"]
    }

    fn confirmed(&self) -> &'static [&'static str] {
        crate::installed::confirmed(hookspan_core::System::Aru)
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

    fn transport(&self) -> Transport {
        Transport::Stream
    }

    fn open(&self, link: Arc<dyn Link>) -> Arc<dyn HostSession> {
        Arc::new(Shim::new(link))
    }
}
