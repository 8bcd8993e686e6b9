//! Applies the simulated tools' effects to the case's folder.

use std::path::{Path, PathBuf};
use std::{fs, io};

use hookspan_core::{Action, ToolCall, ToolResult};
use serde_json::{Value, json};

use super::agent::Agent;
use super::conversation::Conversation;
use crate::error::Fault;
use crate::stage::{make_parent, write};

impl Agent<'_> {
    /// Performs a call's actions, up to the first that fails.
    pub(super) fn perform(
        &self,
        talk: &mut Conversation,
        call: &ToolCall,
        actions: Vec<Action>,
    ) -> Result<Result<ToolResult, Stopped>, Fault> {
        let mut texts = Vec::new();
        let mut images = Vec::new();
        for action in actions {
            let result = match action {
                // Any further action of a shell call only describes its variables.
                Action::Run { command, cwd, timeout, .. } => {
                    return self.run_command(talk, call, command, cwd, timeout);
                }
                Action::Delegate { task, agent } => {
                    self.delegate(talk, call, &task, agent.as_deref())?
                }
                Action::Skill { name, .. } => ToolResult::new(format!("Loaded {name}."), false),
                Action::Mcp { server, tool, arguments } => {
                    self.call_mcp(talk, &server, &tool, &arguments)?
                }
                Action::Other { name, input } if self.is_modules(talk, &name) => {
                    self.hooks.call_tool(&name, &input, &talk.session)
                }
                Action::Other { name, .. } if name == "TaskCreate" => {
                    self.create_task(talk, call)?
                }
                action => match on_files(&action, call, &talk.session.cwd) {
                    Some(Ok(text)) => ToolResult::new(text, false),
                    Some(Err(error)) => ToolResult::new(format!("Error: {error}"), true),
                    None => {
                        let why = format!("the tool `{}` is not simulated", call.name);
                        return Err(Fault::Unsupported(why));
                    }
                },
            };
            if result.is_error {
                return Ok(Ok(result));
            }
            texts.push(result.text);
            images.extend(result.images);
        }
        let result = ToolResult { images, ..ToolResult::new(texts.join("\n"), false) };
        Ok(Ok(result))
    }
}

/// The result of an action on files, or none for any other.
fn on_files(action: &Action, call: &ToolCall, cwd: &Path) -> Option<io::Result<String>> {
    let did = |verb: &str, path: &Path| format!("{verb} {}", path.display());
    Some(match action {
        Action::Read { path, first_line, lines } => read(path).map(|text| {
            let count = |number: u64| usize::try_from(number).unwrap_or(usize::MAX);
            let rest = text.split_inclusive('\n').skip(count(first_line.unwrap_or(1).max(1) - 1));
            rest.take(count(lines.unwrap_or(u64::MAX))).collect()
        }),
        Action::Write { path, content } => write(path, content).map(|()| did("Wrote", path)),
        Action::Edit { path, old, new, all } => {
            let text = match call.input["cell_id"].as_str() {
                Some(cell) => with_cell(path, cell, new),
                None => edited(path, old, new, *all),
            };
            text.and_then(|text| write(path, &text)).map(|()| did("Edited", path))
        }
        Action::Delete { path } => fs::remove_file(path).map(|()| did("Deleted", path)),
        Action::Move { from, to } => {
            make_parent(to).and_then(|()| fs::rename(from, to)).map(|()| did("Moved to", to))
        }
        Action::Grep { pattern, path, glob } => {
            grep(pattern, path.as_deref().unwrap_or(cwd), glob.as_deref(), cwd)
        }
        Action::Glob { pattern, path } => {
            let found = files(path.as_deref().unwrap_or(cwd), Some(pattern));
            Ok(found.iter().map(|file| format!("{}\n", relative(file, cwd))).collect())
        }
        _ => return None,
    })
}

fn read(path: &Path) -> io::Result<String> {
    let named = |error: io::Error| io::Error::other(format!("{}: {error}", path.display()));
    Ok(String::from_utf8_lossy(&fs::read(path).map_err(named)?).into())
}

/// The file's text after an edit.
pub(super) fn edited(path: &Path, old: &str, new: &str, all: bool) -> io::Result<String> {
    match read(path)? {
        text if !text.contains(old) => Err(io::Error::other("the text to replace is not there")),
        text if all => Ok(text.replace(old, new)),
        text => Ok(text.replacen(old, new, 1)),
    }
}

/// A notebook's text with one cell's source replaced.
fn with_cell(path: &Path, id: &str, source: &str) -> io::Result<String> {
    let mut notebook: Value = serde_json::from_str(&read(path)?)?;
    let mut cells = notebook.get_mut("cells").and_then(Value::as_array_mut).into_iter().flatten();
    let cell = cells.find(|cell| cell["id"] == id);
    cell.ok_or_else(|| io::Error::other("there is no such cell"))?["source"] = json!(source);
    Ok(format!("{notebook:#}\n"))
}

fn grep(pattern: &str, root: &Path, glob: Option<&str>, cwd: &Path) -> io::Result<String> {
    let pattern = regress::Regex::new(pattern).map_err(io::Error::other)?;
    let mut found = String::new();
    for file in files(root, glob) {
        for (index, line) in read(&file)?.lines().enumerate() {
            if pattern.find(line).is_some() {
                found += &format!("{}:{}:{line}\n", relative(&file, cwd), index + 1);
            }
        }
    }
    Ok(found)
}

/// The files at or below `root` whose names match the last part of `glob`. Hidden folders are left out.
fn files(root: &Path, glob: Option<&str>) -> Vec<PathBuf> {
    let wanted = glob.and_then(|glob| glob.rsplit('/').next()).unwrap_or("*");
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let Ok(entries) = fs::read_dir(root) else {
        return Vec::from_iter((root.is_file() && fits(wanted, &name(root))).then(|| root.into()));
    };
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| !path.is_dir() || !(path.is_symlink() || name(path).starts_with('.')));
    paths.sort();
    paths.iter().flat_map(|path| files(path, glob)).collect()
}

fn fits(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    name.strip_prefix(start).is_some_and(|name| {
        (0..=name.len()).filter_map(|at| name.get(at..)).any(|tail| fits(rest, tail))
    })
}

fn relative(file: &Path, cwd: &Path) -> String {
    file.strip_prefix(cwd).unwrap_or(file).display().to_string()
}

/// Why a call has no result of its own tool.
pub(super) enum Stopped {
    /// It is invalid, or a hook blocked it. The model is shown this text.
    Blocked(String),
    /// It got no approval.
    Refused(String),
    /// It is left waiting, and the turn ends.
    Deferred,
}
