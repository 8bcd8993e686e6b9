//! Where omp keeps a user's files, which a profile or a variable may move.

use std::path::{Path, PathBuf};

use hookspan_core::{Places, absolute};

use crate::disk;

/// omp's folder in a project. No variable moves it.
pub(crate) const PROJECT: &str = ".omp";

/// omp's folders for one user.
pub(crate) struct Folders {
    /// The folder of settings, hooks and extensions: `~/.omp/agent` by default.
    pub(crate) agent: PathBuf,
    /// The folder of installed plugins: `~/.omp/plugins` by default.
    pub(crate) plugins: PathBuf,
    /// The name of omp's folder in the home folder, and in a project for plugins: `.omp` by default.
    pub(crate) name: String,
}

impl Folders {
    /// The folders that omp uses when it starts in the project.
    pub(crate) fn of(places: &Places) -> Self {
        Self::with_env_files(places, Some(&places.project))
    }

    /// The folders that omp uses when it starts outside the project. A cloned project's `.env` must not
    /// choose where hookspan writes.
    pub(crate) fn of_user(places: &Places) -> Self {
        Self::with_env_files(places, None)
    }

    fn with_env_files(places: &Places, project: Option<&Path>) -> Self {
        let set = |name: &str| places.var(name).map(|value| value.to_string_lossy().into_owned());
        let profile = set("OMP_PROFILE").or_else(|| set("PI_PROFILE"));
        let profile = profile.as_deref().map(str::trim).filter(|name| is_profile(name));
        // omp finds its folders, reads a `.env` in each, and then finds them again.
        let (first, root) = Self::locate(places, profile, &set);
        let folders = project.into_iter().chain([&*first.agent, &root, &places.home]);
        let texts: Vec<_> =
            folders.map(|folder| disk::start_of_text(&folder.join(".env"))).collect();
        let var = |name: &str| {
            let twin = name.replacen("PI_", "OMP_", 1);
            let in_file = |text: &String| assigned(text, &twin).or_else(|| assigned(text, name));
            set(name).or_else(|| texts.iter().find_map(in_file))
        };
        Self::locate(places, profile, &var).0
    }

    /// The folders, and the root under which they lie by default.
    fn locate(
        places: &Places,
        profile: Option<&str>,
        var: &dyn Fn(&str) -> Option<String>,
    ) -> (Self, PathBuf) {
        let name = var("PI_CONFIG_DIR").unwrap_or_else(|| PROJECT.into());
        let below = profile.map_or(String::new(), |profile| format!("profiles/{profile}"));
        let root = places.resolve(&format!("~/{name}/{below}"));
        let moved = var("PI_CODING_AGENT_DIR").filter(|_| profile.is_none());
        let agent = moved.map_or(root.join("agent"), |path| places.resolve(&path));
        let data = var("XDG_DATA_HOME")
            .map(|data| absolute(&format!("{data}/omp/{below}"), &places.project, &places.home))
            .filter(|data| agent == root.join("agent") && data.exists());
        (Self { agent, plugins: data.as_ref().unwrap_or(&root).join("plugins"), name }, root)
    }
}

/// Claude Code's user folder, as omp finds it.
pub(crate) fn of_claude(places: &Places) -> PathBuf {
    let moved = places.var("CLAUDE_CONFIG_DIR");
    places.resolve(moved.as_ref().and_then(|path| path.to_str()).map_or("~/.claude", str::trim))
}

fn is_profile(name: &str) -> bool {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "._-".contains(c);
    name != "default" && name.starts_with(char::is_alphanumeric) && name.chars().all(allowed)
}

/// The last value that the text of a `.env` gives to a variable, unless that is empty.
fn assigned(text: &str, name: &str) -> Option<String> {
    let value = text.lines().rev().find_map(|line| {
        let (key, value) = line.trim().trim_start_matches("export ").split_once('=')?;
        (key.trim() == name).then_some(value.trim())
    })?;
    let value = match value.split_at_checked(1)? {
        (quote @ ("\"" | "'" | "`"), rest) => rest.split(quote).next()?,
        _ => value.split('#').next()?.trim(),
    };
    (!value.is_empty()).then(|| value.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agents::omp::Project;

    #[test]
    fn a_profile_outranks_the_variable_that_names_the_folder() {
        let project = Project::with(&[]);
        for (vars, expected) in [
            (&[][..], "~/.omp/agent"),
            (&[("OMP_PROFILE", "default")], "~/.omp/agent"),
            (&[("OMP_PROFILE", "../x")], "~/.omp/agent"),
            (&[("PI_PROFILE", "w"), ("PI_CONFIG_DIR", ".pi")], "~/.pi/profiles/w/agent"),
            (&[("PI_CODING_AGENT_DIR", "/opt/a")], "/opt/a"),
            (&[("PI_CODING_AGENT_DIR", "/a"), ("OMP_PROFILE", "w")], "~/.omp/profiles/w/agent"),
        ] {
            let places = project.places.clone().with_vars(vars.iter().copied());
            assert_eq!(places.portable(&Folders::of(&places).agent), expected);
        }
    }

    #[test]
    fn a_projects_env_file_moves_the_folder_for_that_project_alone() {
        let project = Project::with(&[
            (".env", "export OMP_CODING_AGENT_DIR='/opt/a' # ours"),
            ("~/.env", "PI_CODING_AGENT_DIR=/opt/b"),
        ]);
        assert_eq!(Folders::of(&project.places).agent, Path::new("/opt/a"));
        assert_eq!(Folders::of_user(&project.places).agent, Path::new("/opt/b"));
    }
}
