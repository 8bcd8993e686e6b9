//! Outlines a Python script.

use ruff_python_ast::{
    Expr, ExprCall, Stmt,
    visitor::{self, Visitor},
};
use ruff_text_size::Ranged;

use super::{
    Outline, Pair,
    flow::{Flow, Sink},
    is_optional_text, is_prose, is_recorder, names_a_status,
};
use crate::syntax::code;

pub(super) fn read(text: &str) -> Option<Outline> {
    let outline = code::python(text, |text, parsed| {
        let mut reader = Reader { text, ..Reader::default() };
        let body = parsed.ok()?;
        reader.visit_body(body);
        Some(reader.outline.finish(reader.flow, text, body.iter().map(|one| one.range().into())))
    });
    outline.ok().flatten()
}

#[derive(Default)]
struct Reader<'a> {
    text: &'a str,
    outline: Outline,
    flow: Flow,
    /// Where the value of the current expression goes.
    sink: Sink,
}

fn string(expression: &Expr) -> Option<&str> {
    Some(expression.as_string_literal_expr()?.value.to_str())
}

fn start(node: &impl Ranged) -> usize {
    node.start().into()
}

impl<'a> Reader<'a> {
    fn source(&self, expression: &Expr) -> &'a str {
        &self.text[expression.range()]
    }

    fn with_sink(&mut self, sink: Sink, visit: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.sink, sink);
        visit(self);
        self.sink = outer;
    }

    fn visit_into(&mut self, sink: Sink, expression: &'a Expr) {
        self.with_sink(sink, |reader| reader.visit_expr(expression));
    }

    fn pair(&mut self, key: &str, value: &Expr) {
        let flag = value.as_boolean_literal_expr().map(|flag| flag.value.to_string());
        let literal = flag.or(string(value).map(String::from));
        // A library must spell a keyword such as `continue` with an underscore.
        let key = key.trim_end_matches('_').into();
        self.outline.pairs.push(Pair { key, value: literal, at: start(value) });
    }

    fn note_two(&mut self, value: &Expr) {
        match value {
            Expr::If(choice) => {
                [&choice.body, &choice.orelse].iter().for_each(|one| self.note_two(one))
            }
            Expr::Tuple(tuple) => tuple.elts.iter().for_each(|one| self.note_two(one)),
            _ if self.source(value) == "2" => self.outline.twos.push(start(value)),
            _ => {}
        }
    }

    fn assign(&mut self, target: &'a Expr, value: &'a Expr) {
        if names_a_status(self.source(target)) {
            self.note_two(value);
        }
        let key = match target {
            Expr::Subscript(item) => string(&item.slice),
            Expr::Attribute(member) => Some(member.attr.as_str()),
            _ => None,
        };
        key.into_iter().for_each(|key| self.pair(key, value));
        let variable = target.as_name_expr().map(|name| Sink::Variable(name.id.to_string()));
        self.visit_into(variable.unwrap_or(Sink::Record), value);
    }

    fn call(&mut self, call: &'a ExprCall) {
        let callee = self.source(&call.func);
        let first = call.arguments.args.first();
        let method = call.func.as_attribute_expr();
        match (callee, first) {
            ("sys.exit" | "exit" | "SystemExit" | "os._exit", Some(status))
                if string(status).is_none() =>
            {
                self.outline.add_exit(self.source(status), start(call));
                self.note_two(status);
            }
            ("print", Some(text)) if call.arguments.find_keyword("file").is_none() => {
                let is_text = string(text).is_some_and(is_prose) || text.is_f_string_expr();
                self.outline.prints.extend(is_text.then_some(start(call)));
            }
            _ => {}
        }
        let name = method.map_or(callee, |method| method.attr.as_str());
        if let (Some(method), "get" | "getenv", Some(key)) = (method, name, first.and_then(string))
        {
            self.flow.read(self.source(&method.value), key, &self.sink, start(call));
        }
        self.outline.calls.extend(
            (method.is_some() || call.func.is_name_expr()).then(|| (name.into(), start(call))),
        );
        self.visit_expr(method.map_or(&call.func, |method| &method.value));
        let sink = if is_recorder(name) { Sink::Record } else { self.sink.clone() };
        for argument in &call.arguments.args {
            self.visit_into(sink.clone(), argument);
        }
        for keyword in &call.arguments.keywords {
            keyword.arg.iter().for_each(|key| self.pair(key, &keyword.value));
            self.visit_into(sink.clone(), &keyword.value);
        }
    }
}

impl<'a> Visitor<'a> for Reader<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::Expr(docstring) if docstring.value.is_string_literal_expr() => {}
            Stmt::Assign(assign) => {
                assign.targets.iter().take(1).for_each(|target| self.assign(target, &assign.value));
            }
            Stmt::AnnAssign(assign) => {
                assign.value.iter().for_each(|value| self.assign(&assign.target, value))
            }
            Stmt::AugAssign(assign) => self.assign(&assign.target, &assign.value),
            Stmt::Return(leave) => {
                leave.value.iter().for_each(|value| self.note_two(value));
                visitor::walk_stmt(self, statement);
            }
            _ => visitor::walk_stmt(self, statement),
        }
    }

    fn visit_annotation(&mut self, _: &'a Expr) {}

    fn visit_expr(&mut self, expression: &'a Expr) {
        let at = start(expression);
        match expression {
            Expr::Call(call) => self.call(call),
            Expr::Name(name) if name.ctx.is_load() => {
                self.flow.use_variable(&name.id, &self.sink, at)
            }
            Expr::Attribute(member) => {
                self.flow.read(self.source(&member.value), &member.attr, &self.sink, at);
                self.visit_expr(&member.value);
            }
            Expr::Subscript(item) => {
                if let Some(key) = string(&item.slice) {
                    self.flow.read(self.source(&item.value), key, &self.sink, at);
                }
                visitor::walk_expr(self, expression);
            }
            Expr::StringLiteral(text) => self.outline.add_string(text.value.to_str(), at),
            Expr::FString(_) => {
                self.outline.add_string(self.source(expression), at);
                self.with_sink(Sink::Record, |reader| visitor::walk_expr(reader, expression));
            }
            Expr::Dict(dict) => {
                for item in &dict.items {
                    item.key.iter().filter_map(string).for_each(|key| self.pair(key, &item.value));
                    self.visit_into(Sink::Record, &item.value);
                }
            }
            Expr::Compare(_) => {
                let known = self.outline.words.len();
                visitor::walk_expr(self, expression);
                self.outline.words.truncate(known);
            }
            Expr::If(choice) => {
                let branches = [&choice.body, &choice.orelse].map(|one| self.source(one));
                let sink =
                    if is_optional_text(branches) { self.sink.clone() } else { Sink::Decision };
                self.visit_into(sink, &choice.test);
                self.visit_expr(&choice.body);
                self.visit_expr(&choice.orelse);
            }
            _ => visitor::walk_expr(self, expression),
        }
    }
}
