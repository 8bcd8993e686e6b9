//! Starts each agent on a copy of the person's settings, with the scripted model in place of theirs.
//!
//! Nothing here may touch what decides whether hooks run: trust, approvals of hooks and switches for them.

use std::fs;
use std::path::Path;
use std::process::Command;

use hookspan_adapters::{adapter, lasting_path, probe};
use hookspan_core::System;
use serde_json::{Map, Value, json};

use super::scratch::{Scratch, entries};
use super::trial::Trial;
use crate::error::Fault;
use crate::process;

/// The name of the scripted model's provider.
const PROVIDER: &str = "hookspan";

/// The variables for the folders in which programs keep their data, each with its usual value.
const DATA_FOLDERS: [(&str, &str); 3] = [
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
    ("XDG_CACHE_HOME", ".cache"),
];
/// The entries of those folders that agents and bridges write to.
const WRITTEN: [&str; 5] = ["claude", "claude-cli-nodejs", "hookspan", "omp", "opencode"];

pub(super) fn command(
    trial: &Trial<'_>,
    url: &str,
    scratch: &mut Scratch,
) -> Result<Command, Fault> {
    let mut command = Command::new(trial.host.name());
    command.current_dir(trial.folder).env("PWD", trial.folder).env("PATH", lasting_path());
    command.env(probe::VARIABLE, "1").env(process::MARK, scratch.root());
    for (variable, usual) in DATA_FOLDERS {
        let real = scratch.real_folder(variable, usual);
        command.env(variable, scratch.mirror(&real, variable, &WRITTEN)?);
    }
    fs::create_dir(scratch.path("tmp"))?;
    command.env("TMPDIR", scratch.path("tmp")).env("XDG_RUNTIME_DIR", scratch.root());
    // Where there is no network namespace, this keeps requests on the machine: the model's server is no proxy.
    for name in ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"] {
        command.env(name, url).env(name.to_lowercase(), url);
    }
    command.env("NO_PROXY", "127.0.0.1,localhost").env("no_proxy", "127.0.0.1,localhost");
    let mut start = Start { trial, url, scratch, command };
    match trial.host {
        System::Claude => start.claude(),
        System::Aru => start.aru(),
        System::Omp => start.omp(),
        System::Codex => start.codex(),
        System::Opencode => start.opencode(),
        System::Copilot => start.copilot(),
        System::Gemini => start.gemini(),
        other => Err(Fault::Unsupported(format!("hookspan cannot start {other}"))),
    }?;
    Ok(start.command)
}

struct Start<'a> {
    trial: &'a Trial<'a>,
    url: &'a str,
    scratch: &'a mut Scratch,
    command: Command,
}

impl Start<'_> {
    fn claude(&mut self) -> Result<(), Fault> {
        let real = self.scratch.real_folder("CLAUDE_CONFIG_DIR", ".claude");
        let copy = self.scratch.copy_settings(&real, "claude", &["hooks"])?;
        let variables = [
            ("ANTHROPIC_BASE_URL", self.url),
            ("ANTHROPIC_API_KEY", "dummy"),
            ("ANTHROPIC_AUTH_TOKEN", ""),
            ("CLAUDE_CODE_OAUTH_TOKEN", ""),
            ("CLAUDE_CODE_USE_BEDROCK", ""),
            ("CLAUDE_CODE_USE_FOUNDRY", ""),
            ("CLAUDE_CODE_USE_VERTEX", ""),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("CLAUDE_CODE_ENABLE_TELEMETRY", "0"),
        ];
        // The `env` of a settings file outranks the environment, and `--settings` outranks that.
        let env: Map<_, _> =
            variables.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let settings = json!({ "env": env, "apiKeyHelper": "" });
        self.command.env("CLAUDE_CONFIG_DIR", copy).envs(variables);
        self.command.args(["--print", probe::PROMPT, "--settings", &settings.to_string()]);
        self.command.args(["--strict-mcp-config", "--permission-mode", "default"]);
        self.command.args(["--allowedTools", "Bash"]);
        Ok(())
    }

    fn codex(&mut self) -> Result<(), Fault> {
        let real = self.scratch.real_folder("CODEX_HOME", ".codex");
        let copy = self.scratch.copy_settings(&real, "codex", &["hookspan", "rules"])?;
        let config = copy.join("config.toml");
        if let Ok(text) = fs::read_to_string(&config) {
            // The approval of a hook is stored under the path of its file.
            let key = |folder: &Path| format!("\"{}:", folder.join("hooks.json").display());
            let spellings = [real.canonicalize()?, real];
            let moved = key(&copy.canonicalize()?);
            fs::write(
                &config,
                spellings.iter().fold(text, |text, old| text.replace(&key(old), &moved)),
            )?;
        }
        let url = json!(self.url);
        let mut settings = vec![
            format!("model_provider={PROVIDER}"),
            format!(
                r#"model_providers.{PROVIDER}={{name="{PROVIDER}",base_url={url},wire_api="responses"}}"#
            ),
        ];
        let off = [
            "analytics.enabled",
            "check_for_update_on_startup",
            "features.apps",
            "features.plugins",
            "features.shell_snapshot",
        ];
        settings.extend(off.map(|name| format!("{name}=false")));
        settings.push("notify=[]".into());
        let of_project =
            self.trial.folder.ancestors().map(|folder| folder.join(".codex/config.toml"));
        settings.extend(of_project.chain([config]).flat_map(|file| codex_servers_off(&file)));
        self.command.env("CODEX_HOME", copy.canonicalize()?);
        self.command.args(["exec", "--skip-git-repo-check"]);
        self.command.args(settings.iter().flat_map(|setting| ["--config", setting]));
        self.command.arg(probe::PROMPT);
        Ok(())
    }

    fn copilot(&mut self) -> Result<(), Fault> {
        let real = self.scratch.real_folder("COPILOT_HOME", ".copilot");
        let copy = self.scratch.copy_settings(&real, "copilot", &["hooks", "hookspan"])?;
        self.command.env("COPILOT_HOME", copy).envs([
            ("COPILOT_OFFLINE", "true"),
            ("COPILOT_AUTO_UPDATE", "false"),
            ("COPILOT_PROVIDER_TYPE", "anthropic"),
            ("COPILOT_PROVIDER_BASE_URL", self.url),
            ("COPILOT_PROVIDER_API_KEY", "dummy"),
            ("COPILOT_MODEL", "claude-sonnet-4.5"),
        ]);
        self.command.args([
            "--prompt",
            probe::PROMPT,
            "--allow-all-tools",
            "--disable-builtin-mcps",
        ]);
        Ok(())
    }

    fn gemini(&mut self) -> Result<(), Fault> {
        let real_home = self.scratch.real_folder("GEMINI_CLI_HOME", "");
        let home = self.scratch.mirror(&real_home, "gemini", &[".gemini"])?;
        let real = real_home.join(".gemini");
        let copy =
            self.scratch.copy_settings(&real, "gemini/.gemini", &["hookspan", "policies"])?;
        let file = copy.join("settings.json");
        let mut settings = read_settings(&fs::read_to_string(&file).unwrap_or_default(), &real)?;
        let own = json!({
            "security": { "auth": { "selectedType": "gemini-api-key" } },
            "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
            "privacy": { "usageStatisticsEnabled": false },
            "telemetry": { "enabled": false },
        });
        merge(&mut settings, own);
        fs::write(file, settings.to_string())?;
        self.command.env("GEMINI_CLI_HOME", home);
        self.command.envs([("GEMINI_API_KEY", "dummy"), ("GOOGLE_GEMINI_BASE_URL", self.url)]);
        self.command.args(["--prompt", probe::PROMPT, "--model", "gemini-2.5-pro", "--yolo"]);
        // An empty list would allow every server.
        self.command.args(["--allowed-mcp-server-names", "hookspan-allows-none"]);
        // Without it Gemini quits in a folder that it does not trust. With it, hooks still need trust.
        self.command.arg("--skip-trust");
        Ok(())
    }

    fn opencode(&mut self) -> Result<(), Fault> {
        let real = self.scratch.real_folder("XDG_CONFIG_HOME", ".config");
        let folder = self.scratch.mirror(&real, "config", &["opencode"])?;
        let copy = self.scratch.copy_settings(
            &real.join("opencode"),
            "config/opencode",
            &["plugin", "plugins"],
        )?;
        // In version 2, no later setting can add the scripted model to the person's list of providers.
        for name in ["opencode.json", "opencode.jsonc", "config.json"] {
            let Ok(text) = fs::read_to_string(copy.join(name)) else { continue };
            let mut settings = read_settings(&text, &real.join("opencode"))?;
            if settings.as_object_mut().and_then(|all| all.remove("enabled_providers")).is_some() {
                fs::write(copy.join(name), settings.to_string())?;
            }
        }
        let places = self.trial.places;
        let given = places.var("OPENCODE_CONFIG_CONTENT").unwrap_or_default();
        let mut settings =
            read_settings(&given.to_string_lossy(), "OPENCODE_CONFIG_CONTENT".as_ref())?;
        let model = format!("{PROVIDER}/scripted");
        let provider = json!({
            "npm": "@ai-sdk/anthropic",
            "options": { "baseURL": format!("{}/v1", self.url), "apiKey": "dummy" },
            "models": { "scripted": { "limit": { "context": 200_000, "output": 8192 } } },
        });
        let own = json!({
            "provider": { PROVIDER: provider }, "enabled_providers": [PROVIDER], "model": model, "small_model": model,
            "autoupdate": false, "share": "disabled", "snapshot": false, "permission": { "bash": "allow" },
        });
        merge(&mut settings, own);
        let catalogue = self.scratch.path("models.json");
        fs::write(&catalogue, "{}")?;
        self.command.env("XDG_CONFIG_HOME", folder).env("OPENCODE_MODELS_PATH", catalogue);
        self.command.env("OPENCODE_CONFIG_CONTENT", settings.to_string());
        self.command.env("npm_config_cache", self.scratch.path("npm")).envs([
            ("npm_config_offline", "true"),
            ("OPENCODE_DISABLE_AUTOUPDATE", "true"),
            ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "true"),
            ("OPENCODE_DISABLE_LSP_DOWNLOAD", "true"),
            ("OPENCODE_DISABLE_MODELS_FETCH", "true"),
        ]);
        self.command.args(["run", "--model", &model, "--title", probe::PROMPT, probe::PROMPT]);
        let version = adapter(System::Opencode).host.installed_version(places);
        if version.is_some_and(|version| !version.starts_with("1.")) {
            // It would otherwise start a service that stays.
            self.command.arg("--standalone");
        }
        let created = [
            ".git/opencode",
            ".opencode/.gitignore",
            ".opencode/bun.lock",
            ".opencode/node_modules",
            ".opencode/package-lock.json",
            ".opencode/package.json",
        ];
        let folders = || self.trial.folder.ancestors();
        self.scratch
            .remove_if_created(folders().flat_map(|folder| created.map(|name| folder.join(name))));
        let settings = [
            "opencode.json",
            "opencode.jsonc",
            ".opencode/opencode.json",
            ".opencode/opencode.jsonc",
        ];
        self.scratch.restore_if_given(
            "$schema",
            folders().flat_map(|folder| settings.map(|name| folder.join(name))),
        );
        Ok(())
    }

    fn omp(&mut self) -> Result<(), Fault> {
        let places = self.trial.places;
        let root = places.var("PI_CONFIG_DIR").unwrap_or_else(|| ".omp".into());
        let root = root.to_string_lossy();
        let real = places.home.join(&*root);
        let home = self.scratch.mirror(&places.home, "home", &[&root])?;
        // It would otherwise unpack its native library again.
        self.scratch.mirror(&real.join("natives"), &format!("home/{root}/natives"), &[])?;
        self.scratch.copy_settings(&real, &format!("home/{root}"), &[])?;
        let mut folders = vec![(real.join("agent"), format!("home/{root}/agent"))];
        for profile in entries(&real.join("profiles"))? {
            let name = format!("home/{root}/profiles/{}/agent", profile.file_name().display());
            folders.push((profile.path().join("agent"), name));
        }
        if let Some(moved) = places.var("PI_CODING_AGENT_DIR").filter(|moved| !moved.is_empty()) {
            folders.push((moved.into(), "agent".into()));
            self.command.env("PI_CODING_AGENT_DIR", self.scratch.path("agent"));
        }
        let model = json!({ "id": "scripted", "contextWindow": 200_000, "maxTokens": 8192 });
        let provider = json!({
            "baseUrl": self.url, "api": "anthropic-messages", "auth": "apiKey", "apiKey": "dummy", "models": [model],
        });
        for (real, name) in folders {
            let copy = self.scratch.copy_settings(&real, &name, &["extensions", "hooks"])?;
            // JSON is YAML.
            fs::write(
                copy.join("models.yml"),
                json!({ "providers": { PROVIDER: provider } }).to_string(),
            )?;
        }
        self.command.env("HOME", home);
        self.command.args(["--model", &format!("{PROVIDER}/scripted"), "--approval-mode", "yolo"]);
        self.command.args(["--no-lsp", "--no-title", "--no-session", "-p", probe::PROMPT]);
        Ok(())
    }

    fn aru(&mut self) -> Result<(), Fault> {
        let real = &self.trial.places.home;
        let home = self.scratch.mirror(real, "home", &[".aru"])?;
        let copy = self.scratch.copy_settings(&real.join(".aru"), "home/.aru", &["plugins"])?;
        fs::write(
            copy.join("state.json"),
            json!({ "recent_models": ["openai/gpt-4o"] }).to_string(),
        )?;
        self.command.env("HOME", home).env("OPENAI_BASE_URL", format!("{}/v1", self.url)).envs([
            // `default_model` in its settings outranks the recent model, and may be Anthropic's.
            ("ANTHROPIC_BASE_URL", self.url),
            ("ANTHROPIC_API_KEY", "dummy"),
            ("OPENAI_API_KEY", "dummy"),
            ("AGNO_TELEMETRY", "false"),
            ("PYTHONDONTWRITEBYTECODE", "1"),
            ("TEXTUAL_ANIMATIONS", "none"),
        ]);
        self.command.arg("--dangerously-skip-permissions");
        let folder = self.trial.folder;
        self.scratch.remove_if_created([folder.join(".aru"), folder.join(".aru/sessions")]);
        Ok(())
    }
}

/// The settings that turn off the MCP servers in one of Codex's files. The bridge's own server would load modules.
fn codex_servers_off(file: &Path) -> Vec<String> {
    let config = fs::read_to_string(file).ok().and_then(|text| text.parse::<toml::Table>().ok());
    let servers = config.as_ref().and_then(|config| config.get("mcp_servers")?.as_table());
    // Codex may not load the file, and a server's settings must still say how it is reached.
    let off = |(name, server): (&String, &toml::Value)| {
        let key = if server.get("url").is_some() { "url" } else { "command" };
        format!(r#"mcp_servers.{name}={{{key}="off",enabled=false}}"#)
    };
    servers.into_iter().flatten().map(off).collect()
}

/// Parses JSON with comments. An empty text has no settings.
fn read_settings(text: &str, place: &Path) -> Result<Value, Fault> {
    jsonc_parser::parse_to_serde_value(text.trim_start_matches('\u{feff}'), &Default::default())
        .map_err(|error| {
            Fault::Broken(format!("its settings in {} do not parse: {error}", place.display()))
        })
}

/// Lays `over` on `base`, object by object.
fn merge(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (key, value) in over {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, over) => *base = over,
    }
}
