//! The files and packages that a module imports.

use std::{
    collections::HashMap,
    ops::Range,
    path::{Path, PathBuf},
};

use hookspan_core::{Diagnostic, Places, Position, Rule, absolute, adapter::Scan};
use oxc_parser::{ParseOptions, ParserReturn};
use oxc_span::{SourceType, Span};

use super::{
    members,
    outline::{Import, Outline},
};
use crate::{
    agents::omp::source::rules,
    disk,
    syntax::code::{self, MAX_IMPORTS, Unread},
};

/// The modules that Bun has built in, beside those that start with `node:` or `bun:`.
const BUILT_IN: &str = "assert async_hooks buffer bun child_process cluster console constants crypto \
    dgram diagnostics_channel dns domain events fs http http2 https inspector module net os path \
    perf_hooks process punycode querystring readline repl stream string_decoder sys timers tls tty \
    undici url util v8 vm wasi worker_threads ws zlib node-fetch";

const ENDINGS: [&str; 11] =
    ["", ".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cjs", ".json", "/index.ts", "/index.js"];

const CODE: [&str; 8] = ["ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs"];

/// A file that parses.
pub(crate) struct File {
    pub(crate) path: PathBuf,
    pub(crate) portable: String,
    pub(crate) text: String,
    pub(crate) outline: Outline,
}

/// Parses `text` in the language that the ending of `path` names, and calls `read` on the result.
pub(crate) fn parse<T: Send + 'static>(
    text: &str,
    path: &Path,
    read: fn(&ParserReturn<'_>) -> T,
) -> Result<T, Unread> {
    let language = SourceType::from_path(path).unwrap_or_else(|_| SourceType::ts());
    code::javascript(text, language, ParseOptions::default(), move |_, parsed| read(parsed))
}

fn not_read(file: &str, Unread(why): Unread) -> Diagnostic {
    Diagnostic::of_file(&rules::NOT_READ, file, why)
}

impl File {
    pub(crate) fn read(path: &Path, places: &Places) -> Result<Self, Diagnostic> {
        let portable = places.portable(path);
        let text = code::source(path).map_err(|error| {
            let message = format!("it cannot be read ({error})");
            Diagnostic::of_file(&rules::MISSING_MODULE, &portable, message)
        })?;
        // Bun reads little-endian UTF-16 as well.
        let is_wide = disk::head(path, 2).is_ok_and(|mark| mark == [0xff, 0xfe]);
        let text = is_wide.then(|| crate::syntax::text::text_of(path)).flatten().unwrap_or(text);
        let outline = parse(&text, path, Outline::of).map_err(|why| not_read(&portable, why))?;
        let outline = outline.map_err(|(span, message)| {
            Diagnostic::new(&rules::SYNTAX_ERROR, &portable, Position::of(&text, span), message)
        })?;
        Ok(Self { path: path.into(), portable, text, outline })
    }

    pub(crate) fn position(&self, span: Span) -> Position {
        Position::of(&self.text, Range { start: span.start as usize, end: span.end as usize })
    }

    pub(crate) fn finding(&self, rule: &'static Rule, span: Span, message: String) -> Diagnostic {
        Diagnostic::new(rule, &self.portable, self.position(span), message)
    }

    fn uses(&self, name: &str) -> bool {
        self.outline.members(name, Span::new(0, u32::MAX)).next().is_some()
    }

    /// Whether the import remains after TypeScript has dropped the type-only imports.
    pub(crate) fn needs(&self, import: &Import) -> bool {
        !self.is_typed()
            || import.names.is_empty()
            || import.names.iter().any(|(_, local)| self.uses(local))
    }

    /// The names that the imported file must export. In TypeScript, only names used as values count.
    pub(crate) fn required_names<'a>(
        &'a self,
        import: &'a Import,
    ) -> impl Iterator<Item = &'a str> {
        let names = import.names.iter().take(MAX_IMPORTS);
        let needed = names.filter(|(_, local)| !self.is_typed() || self.uses(local));
        needed.filter_map(|(name, _)| name.as_deref()).filter(|name| *name != "default")
    }

    fn is_typed(&self) -> bool {
        self.path
            .extension()
            .is_some_and(|ending| ["ts", "tsx", "mts", "cts"].iter().any(|it| ending == *it))
    }

    /// The finding for a mix of module formats that Bun refuses, or in which omp finds no default export.
    fn format_error(&self, is_entry: bool) -> Option<Diagnostic> {
        let place = self.outline.commonjs?;
        if self.outline.imports.iter().any(|it| !it.lazy && !it.names.is_empty() && self.needs(it))
        {
            let message = "it has both `import` and `module.exports`".into();
            return Some(self.finding(&rules::MODULE_FORMAT, place, message));
        }
        let is_hidden = self.outline.exports_default_key
            && !self.text.contains("__esModule")
            && !self.text.contains("module.exports =");
        let message = "`exports.default` is not a default export without `__esModule`".into();
        (is_entry && is_hidden).then(|| self.finding(&rules::NO_DEFAULT_EXPORT, place, message))
    }
}

/// A module and the code that it imports by relative path.
pub(super) struct Closure {
    /// The module comes first.
    pub(super) files: Vec<File>,
    /// Whether it runs code that is not read, such as a package's.
    pub(super) runs_unread_code: bool,
    /// The imports that are not found and would throw uncaught when they run.
    pub(super) absent: Vec<Diagnostic>,
    /// The file behind each relative import, by the importing file's number and the import's place.
    resolved: HashMap<(usize, Span), PathBuf>,
}

/// Where an import leads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Target {
    /// The file of this number.
    File(usize),
    /// Bun's or omp's own code, or data.
    Known,
    Unread,
}

impl Closure {
    pub(super) fn target(&self, file: usize, import: &Import) -> Target {
        let specifier = &import.specifier;
        let path = self.resolved.get(&(file, import.span));
        match self.files.iter().position(|file| Some(&file.path) == path) {
            Some(number) => Target::File(number),
            None if specifier.ends_with(".json") => Target::Known,
            None if is_built_in(specifier) || members::is_own_package(specifier) => Target::Known,
            None => Target::Unread,
        }
    }

    /// The names that one of the files imports from another, which does not export them.
    fn missing_exports(&self) -> Vec<Diagnostic> {
        let mut errors = Vec::new();
        for (number, file) in self.files.iter().enumerate() {
            for import in file.outline.imports.iter().take(MAX_IMPORTS) {
                let Target::File(other) = self.target(number, import) else { continue };
                let Some(exports) = &self.files[other].outline.exports else { continue };
                errors.extend(
                    file.required_names(import).find(|name| !exports.contains(*name)).map(|name| {
                        let message = format!("`{}` does not export `{name}`", import.specifier);
                        file.finding(&rules::MISSING_EXPORT, import.span, message)
                    }),
                );
            }
        }
        errors
    }
}

/// Follows the imports of `module`, and records them and their errors in `scan`.
pub(super) fn follow(module: File, places: &Places, scan: &mut Scan) -> Closure {
    let mut closure = Closure {
        files: Vec::new(),
        runs_unread_code: false,
        absent: Vec::new(),
        resolved: HashMap::new(),
    };
    let entry = module.portable.clone();
    let mut waiting = vec![module];
    let mut count = 0;
    while let Some(file) = waiting.pop() {
        count += file.outline.imports.len();
        if count > MAX_IMPORTS {
            scan.unread.push(not_read(&entry, Unread::too_many_imports()));
            closure.files.push(file);
            break;
        }
        let folder = file.path.parent().unwrap_or(&file.path);
        for import in file.outline.imports.iter().filter(|import| file.needs(import)) {
            let specifier = &*import.specifier;
            let found = if specifier.starts_with(['.', '/']) {
                let path = resolve(&absolute(specifier, folder, &places.home));
                closure
                    .resolved
                    .extend(path.clone().map(|it| ((closure.files.len(), import.span), it)));
                if let Some((path, portable)) =
                    path.as_ref().map(|path| (path, places.portable(path)))
                    && portable != entry
                    && !scan.imports.contains(&portable)
                {
                    scan.imports.push(portable);
                    if path
                        .extension()
                        .is_some_and(|ending| CODE.iter().any(|code| ending == *code))
                    {
                        match File::read(path, places) {
                            Ok(imported) => waiting.push(imported),
                            Err(why) if *why.rule == rules::NOT_READ => scan.unread.push(why),
                            Err(error) => scan.errors.extend((!import.lazy).then_some(error)),
                        }
                    }
                }
                path.is_some() || absolute(specifier, folder, &places.home).is_dir()
            } else if members::is_own_package(specifier) || is_built_in(specifier) {
                true
            } else {
                closure.runs_unread_code = true;
                is_installed(specifier, folder)
            };
            if !found && !import.is_tried {
                let message = format!("`{specifier}` cannot be found");
                let errors = if import.is_certain { &mut scan.errors } else { &mut closure.absent };
                errors.push(file.finding(&rules::MISSING_IMPORT, import.span, message));
            }
        }
        scan.errors.extend(file.format_error(closure.files.is_empty()));
        closure.files.push(file);
    }
    scan.errors.extend(closure.missing_exports());
    closure.runs_unread_code |= !scan.unread.is_empty();
    closure
}

fn resolve(base: &Path) -> Option<PathBuf> {
    let base = base.to_string_lossy();
    let typed = base.strip_suffix(".js").map(|stem| format!("{stem}.ts"));
    let candidates = ENDINGS.iter().map(|ending| format!("{base}{ending}")).chain(typed);
    candidates.map(PathBuf::from).find(|path| path.is_file())
}

fn is_built_in(specifier: &str) -> bool {
    let root = specifier.split('/').next().unwrap_or(specifier);
    specifier.contains(':') || BUILT_IN.split_whitespace().any(|name| name == root)
}

/// Whether Bun may find the package. An alias in a `tsconfig.json` or `package.json` is trusted.
pub(crate) fn is_installed(specifier: &str, folder: &Path) -> bool {
    let parts = specifier.split('/').take(if specifier.starts_with('@') { 2 } else { 1 });
    let package = parts.collect::<Vec<_>>().join("/");
    specifier.starts_with('#')
        || folder.ancestors().any(|up| {
            let aliases = |text: String| text.contains("\"paths\"") || text.contains("\"baseUrl\"");
            up.join("node_modules").join(&package).exists()
                || aliases(disk::start_of_text(&up.join("tsconfig.json")))
        })
}
