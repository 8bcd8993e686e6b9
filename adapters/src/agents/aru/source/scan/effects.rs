//! Works out which effects a handler can have, where its source shows that for certain.

use std::{collections::HashSet, slice};

use hookspan_core::Effect;
use ruff_python_ast::{
    Expr, Operator, Stmt, StmtFunctionDef,
    visitor::{self, Visitor},
};

use super::syntax::{self, Tree};
use crate::agents::aru::home::events::EVENTS;

/// Modules that raise `PermissionError` only by accident, if at all.
const HARMLESS_MODULES: &[&str] = &[
    "__future__",
    "aru",
    "asyncio",
    "atexit",
    "collections",
    "copy",
    "dataclasses",
    "datetime",
    "fnmatch",
    "functools",
    "hashlib",
    "itertools",
    "json",
    "logging",
    "math",
    "os",
    "pathlib",
    "platform",
    "re",
    "shlex",
    "shutil",
    "string",
    "subprocess",
    "sys",
    "textwrap",
    "threading",
    "time",
    "typing",
    "uuid",
];
/// Names that end the turn, or run code that the scan cannot see.
const ESCAPES: &[&str] =
    &["exit", "_exit", "quit", "eval", "exec", "globals", "__import__", "abort_current"];
/// Functions and methods that do not change their arguments.
const READERS: &[&str] = &[
    "str",
    "repr",
    "len",
    "bool",
    "print",
    "dumps",
    "dump",
    "format",
    "isinstance",
    "debug",
    "info",
    "warning",
];
/// The fields whose values can be changed in place.
const CONTAINERS: &[&str] = &["args", "env", "messages", "history", "params", "tools", "config"];
/// The arguments of Aru's tools that are containers themselves.
const NESTED: &[&str] = &["arguments", "edits", "paths", "tasks"];

pub(crate) fn is_harmless(module: &str) -> bool {
    HARMLESS_MODULES.contains(&module.split('.').next().unwrap_or(module))
}

fn may_block(tree: &Tree<'_>, risky: &HashSet<&str>, except: Option<&str>) -> bool {
    tree.statements.iter().any(|statement| statement.is_raise_stmt())
        || tree.expressions.iter().any(|expression| {
            syntax::last_name(expression).is_some_and(|name| ESCAPES.contains(&name))
                || syntax::name(expression)
                    .is_some_and(|name| risky.contains(name) && Some(name) != except)
        })
}

/// The names through which a handler may reach a `raise`. Scopes are ignored, which errs on the safe side.
pub(crate) fn risky_names<'a>(tree: &Tree<'a>) -> HashSet<&'a str> {
    let mut risky = HashSet::new();
    let mut pending = Vec::new();
    for statement in &tree.statements {
        let names: Vec<&str> = match statement {
            Stmt::Import(import) => {
                let foreign = import.names.iter().filter(|alias| !is_harmless(&alias.name));
                risky.extend(foreign.filter_map(|alias| {
                    alias.asname.as_ref().unwrap_or(&alias.name).as_str().split('.').next()
                }));
                continue;
            }
            Stmt::ImportFrom(import) => {
                if !import.module.as_deref().is_some_and(is_harmless) {
                    risky.extend(
                        import
                            .names
                            .iter()
                            .map(|alias| alias.asname.as_ref().unwrap_or(&alias.name).as_str()),
                    );
                }
                continue;
            }
            Stmt::FunctionDef(function) => vec![&function.name],
            Stmt::ClassDef(class) => vec![&class.name],
            Stmt::Assign(_)
            | Stmt::AnnAssign(_)
            | Stmt::AugAssign(_)
            | Stmt::Expr(_)
            | Stmt::For(_)
            | Stmt::With(_) => {
                let inner = Tree::of(slice::from_ref(*statement)).expressions.into_iter();
                let touched = inner.filter_map(|expression| match expression {
                    Expr::Name(name) if name.ctx.is_store() => Some(name.id.as_str()),
                    Expr::Attribute(member) => {
                        syntax::name(&member.value).filter(|owner| !is_harmless(owner))
                    }
                    Expr::Subscript(slot) if slot.ctx.is_store() => syntax::name(&slot.value),
                    _ => None,
                });
                touched.collect()
            }
            _ => continue,
        };
        pending.push((names, Tree::of(slice::from_ref(*statement))));
    }
    while let Some(index) = pending.iter().position(|(_, inner)| may_block(inner, &risky, None)) {
        risky.extend(pending.swap_remove(index).0);
    }
    risky
}

/// How a handler uses its event.
pub(crate) struct EventUse<'a> {
    event: &'a str,
    blocks: bool,
    replaced: Vec<&'a str>,
    appended: Vec<&'a str>,
    /// The fields that it reads, not counting appends.
    read: Vec<&'a str>,
    /// Whether it passes the event itself to code that the scan cannot follow.
    escapes: bool,
    /// Whether the expression being visited is only read.
    only_reads: bool,
}

impl<'a> EventUse<'a> {
    pub(crate) fn of(handler: &'a StmtFunctionDef, risky: &HashSet<&str>) -> Option<Self> {
        let event = syntax::first_parameter(handler).filter(|_| !risky.contains("*"))?;
        let defaults =
            handler.parameters.iter_non_variadic_params().any(|one| one.default.is_some());
        let blocks = defaults || may_block(&Tree::of(&handler.body), risky, Some(event));
        let replaced = Vec::new();
        let appended = Vec::new();
        let mut usage = Self {
            event,
            blocks,
            replaced,
            appended,
            read: Vec::new(),
            escapes: false,
            only_reads: false,
        };
        usage.visit_body(&handler.body);
        (!usage.escapes).then_some(usage)
    }

    pub(crate) fn changes(&self, field: &str) -> bool {
        self.replaced.contains(&field) || self.appended.contains(&field)
    }

    /// The fields that it appends to without reading them.
    pub(crate) fn only_appended(&self) -> impl Iterator<Item = &&str> {
        self.appended.iter().filter(|field| !self.read.contains(field))
    }

    /// The effects that it can have on the hook `name`.
    pub(crate) fn effects(&self, name: &str) -> Vec<Effect> {
        let mut effects = match (self.blocks, name) {
            (false, _) => Vec::new(),
            // After a tool, `PermissionError` replaces the result.
            (true, "tool.execute.after") => vec![Effect::Rewrite],
            (true, _) => vec![Effect::Block, Effect::Halt],
        };
        let fields = self
            .replaced
            .iter()
            .map(|field| (*field, false))
            .chain(self.appended.iter().map(|field| (*field, true)));
        for field in fields {
            let more: &[Effect] = match field {
                ("system_prompt" | "message", true) => &[Effect::AddContext],
                ("system_prompt", false) => &[Effect::RewriteSystemPrompt],
                ("env", _) => &[Effect::SetEnv],
                ("allow" | "decision", _) => &[Effect::Allow, Effect::Block],
                ("blocked", _) => &[Effect::Block],
                _ => &[Effect::Rewrite],
            };
            effects.extend(more);
        }
        let mut distinct = Vec::new();
        for effect in effects {
            let possible =
                EVENTS.iter().any(|row| row.name == name && row.effects.contains(&effect));
            if possible && !distinct.contains(&effect) {
                distinct.push(effect);
            }
        }
        distinct
    }

    fn field(&self, expression: &'a Expr) -> Option<&'a str> {
        field(expression, self.event)
    }

    /// The field that `expression` is, or is a part of.
    fn root(&self, expression: &'a Expr) -> Option<&'a str> {
        self.field(expression).or_else(|| match expression {
            Expr::Attribute(member) => self.root(&member.value),
            Expr::Subscript(slot) => self.root(&slot.value),
            _ => None,
        })
    }

    /// Whether `value` is the text of `field` with more appended.
    fn extends(&self, value: &'a Expr, field: &str) -> bool {
        match value {
            Expr::BinOp(sum) => sum.op == Operator::Add && self.extends(&sum.left, field),
            Expr::FString(text) if !text.value.is_implicit_concatenated() => {
                let first = text.value.elements().next().and_then(|first| first.as_interpolation());
                first.is_some_and(|first| self.field(&first.expression) == Some(field))
            }
            _ => self.field(value) == Some(field),
        }
    }

    fn visit_as(&mut self, expression: &'a Expr, only_reads: bool) {
        let outer = std::mem::replace(&mut self.only_reads, only_reads);
        self.visit_expr(expression);
        self.only_reads = outer;
    }

    /// Whether `owner[key]` or `owner.get(key)` is a value that cannot be changed in place.
    fn is_flat(&self, owner: &'a Expr, key: Option<&'a Expr>) -> bool {
        let flat_key = key.and_then(syntax::literal).is_some_and(|key| !NESTED.contains(&key));
        matches!((self.field(owner), flat_key), (Some("args"), true) | (Some("env"), _))
    }
}

/// `name`, for `event.name`, `event["name"]`, `event.get("name")` and the same on `event.data`.
pub(crate) fn field<'a>(expression: &'a Expr, event: &str) -> Option<&'a str> {
    let is_data = |owner: &Expr| {
        syntax::name(owner) == Some(event) || syntax::member_of(owner, event) == Some("data")
    };
    match expression {
        Expr::Subscript(slot) if is_data(&slot.value) => syntax::literal(&slot.slice),
        Expr::Call(call) => {
            let method = call
                .func
                .as_attribute_expr()
                .filter(|method| &method.attr == "get" && is_data(&method.value));
            method.and(call.arguments.args.first()).and_then(syntax::literal)
        }
        _ => syntax::member_of(expression, event)
            .filter(|member| !matches!(*member, "data" | "get") && !member.starts_with("__")),
    }
}

impl<'a> Visitor<'a> for EventUse<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        let appended = match statement {
            Stmt::AugAssign(add) if add.op == Operator::Add => {
                self.field(&add.target).zip(Some(&*add.value))
            }
            Stmt::Assign(assign) if assign.targets.len() == 1 => self
                .field(&assign.targets[0])
                .filter(|field| self.extends(&assign.value, field))
                .zip(Some(&*assign.value)),
            _ => None,
        };
        match appended {
            Some((field, value)) => {
                self.appended.push(field);
                let first = self.read.len();
                self.visit_expr(value);
                if statement.is_assign_stmt() && self.read.get(first) == Some(&field) {
                    self.read.remove(first);
                }
            }
            None => visitor::walk_stmt(self, statement),
        }
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        let stores = match expression {
            Expr::Attribute(member) => !member.ctx.is_load(),
            Expr::Subscript(slot) => !slot.ctx.is_load(),
            _ => false,
        };
        if stores && let Some(field) = self.root(expression) {
            return self.replaced.push(field);
        }
        if let Some(field) = self.field(expression) {
            self.read.push(field);
            if CONTAINERS.contains(&field) && !self.only_reads {
                self.replaced.push(field);
            }
            return;
        }
        match expression {
            Expr::Name(name) => self.escapes |= name.id == self.event && !self.only_reads,
            Expr::Subscript(slot) => {
                self.visit_as(
                    &slot.value,
                    !stores && (self.only_reads || self.is_flat(&slot.value, Some(&slot.slice))),
                );
                self.visit_as(&slot.slice, true);
            }
            Expr::Attribute(member) => self.visit_as(&member.value, self.only_reads && !stores),
            Expr::Call(call) => {
                let called = syntax::last_name(&call.func).unwrap_or_default();
                match call.func.as_attribute_expr() {
                    Some(method) => {
                        let copies = matches!(called, "get" | "keys" | "values" | "items" | "copy");
                        let flat = called == "get"
                            && self.is_flat(&method.value, call.arguments.args.first());
                        self.visit_as(&method.value, flat || (copies && self.only_reads));
                    }
                    None => self.visit_as(&call.func, false),
                }
                let keywords = call.arguments.keywords.iter().map(|keyword| &keyword.value);
                for argument in call.arguments.args.iter().chain(keywords) {
                    self.visit_as(argument, READERS.contains(&called));
                }
            }
            _ => {
                let only_reads = match expression {
                    Expr::FString(_) | Expr::Compare(_) => true,
                    Expr::Dict(_)
                    | Expr::List(_)
                    | Expr::Tuple(_)
                    | Expr::BoolOp(_)
                    | Expr::If(_) => self.only_reads,
                    _ => false,
                };
                let outer = std::mem::replace(&mut self.only_reads, only_reads);
                visitor::walk_expr(self, expression);
                self.only_reads = outer;
            }
        }
    }
}
