//! Which version of omp is installed, and what differs between versions.

use hookspan_core::Places;

use crate::disk;

/// The version of the package that `omp` on `PATH` belongs to. A compiled omp has none.
pub(super) fn installed(places: &Places) -> Option<String> {
    let path = places.var("PATH")?;
    let mut programs = std::env::split_paths(&path).map(|folder| folder.join("omp"));
    let program = programs.find(|program| program.is_file())?.canonicalize().ok()?;
    let mut packages = program.ancestors().filter_map(|up| disk::json(&up.join("package.json")));
    let package = packages.find(|package| package["name"] == "@oh-my-pi/pi-coding-agent")?;
    package["version"].as_str().map(String::from)
}

/// Whether `bash` takes variables for a command in `env`.
pub(super) fn bash_takes_env(version: &str) -> bool {
    let numbers = version.split(['.', '-']).map_while(|part| part.parse::<u32>().ok());
    numbers.lt([18, 2, 7])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agents::omp::Project;

    #[test]
    fn the_version_is_that_of_the_package_behind_the_link() {
        let package = r#"{"name": "@oh-my-pi/pi-coding-agent", "version": "18.3.4"}"#;
        let project = Project::with(&[("~/p/package.json", package), ("~/p/dist/cli.js", "")]);
        let home = &project.places.home;
        std::os::unix::fs::symlink("p/dist/cli.js", home.join("omp")).unwrap();
        let places = project.places.clone().with_vars([("PATH", home)]);
        assert_eq!(installed(&places).as_deref(), Some("18.3.4"));
    }
}
