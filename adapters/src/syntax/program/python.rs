//! Finds what a Python script does with its payload, its output and its exit status.

use std::{collections::HashMap, ops::Range};

use ruff_python_ast::{
    ExceptHandler, Expr, ExprCall, Stmt,
    visitor::{self, Visitor},
};
use ruff_text_size::Ranged;
use serde_json::Value;

use super::{COMPUTED, Known, PrintedObject, Program, Read, Variable};
use crate::syntax::code::{self, Unread};

pub(super) fn read(text: &str) -> Result<Program, Unread> {
    code::python(text, |text, parsed| {
        let mut reader = Reader { text, ..Reader::default() };
        reader.visit_body(parsed.unwrap_or_default());
        reader.program
    })
}

/// Follows values through plain assignments, in the order of the text.
#[derive(Default)]
struct Reader<'a> {
    text: &'a str,
    program: Program,
    /// A function's name stands for what it returns.
    names: HashMap<&'a str, Known>,
    returned: Option<Known>,
    /// The start of the outermost expression that chooses between values.
    choice: Option<usize>,
    in_handler: bool,
}

fn literal(expression: &Expr) -> Option<&str> {
    Some(expression.as_string_literal_expr()?.value.to_str())
}

/// The owner and key of `owner[key]` or `owner.get(key)`.
fn lookup(expression: &Expr) -> Option<(&Expr, &Expr)> {
    match expression {
        Expr::Subscript(item) if item.ctx.is_load() => Some((&item.value, &item.slice)),
        Expr::Call(call) => {
            let method = call.func.as_attribute_expr().filter(|method| &method.attr == "get")?;
            Some((&method.value, call.arguments.args.first()?))
        }
        _ => None,
    }
}

/// Merges two lists of statuses. Without removing duplicates, nested calls could grow the list exponentially.
fn union(
    mut all: Vec<(u8, Range<usize>)>,
    more: Vec<(u8, Range<usize>)>,
) -> Vec<(u8, Range<usize>)> {
    all.extend(more);
    all.sort_by_key(|(_, span)| span.start);
    all.dedup();
    all
}

fn json(expression: &Expr) -> Value {
    let member = |item: &ruff_python_ast::DictItem| {
        Some((literal(item.key.as_ref()?)?.to_owned(), json(&item.value)))
    };
    match expression {
        Expr::Dict(dict) => dict.items.iter().map(member).collect::<Option<_>>(),
        Expr::BooleanLiteral(flag) => Some(flag.value.into()),
        Expr::NoneLiteral(_) => Some(Value::Null),
        other => literal(other).map(Value::from),
    }
    .unwrap_or_else(|| COMPUTED.into())
}

impl<'a> Reader<'a> {
    fn source(&self, expression: &Expr) -> &'a str {
        &self.text[expression.range()]
    }

    fn value(&self, expression: &Expr) -> Option<Known> {
        if let Some((owner, key)) = lookup(expression) {
            return self.value(owner)?.member(literal(key)?);
        }
        let span = expression.range().into();
        match expression {
            Expr::Name(name) if self.names.contains_key(name.id.as_str()) => {
                self.names.get(name.id.as_str()).cloned()
            }
            Expr::Dict(_) => Some(Known::Object(json(expression), span)),
            Expr::NumberLiteral(_) => {
                Some(Known::Status(vec![(self.source(expression).parse().ok()?, span)]))
            }
            Expr::BoolOp(choice) => self.value(choice.values.first()?),
            Expr::If(choice) => match (self.value(&choice.body)?, self.value(&choice.orelse)) {
                (Known::Status(one), Some(Known::Status(other))) => {
                    Some(Known::Status(union(one, other)))
                }
                (known @ Known::Payload(_), _) => Some(known),
                _ => None,
            },
            Expr::Call(call) => match (self.source(&call.func), call.arguments.args.first()) {
                ("json.load" | "json.loads", Some(input)) => {
                    matches!(self.value(input)?, Known::Input).then(|| Known::Payload(Vec::new()))
                }
                ("json.dumps", Some(object)) => {
                    self.value(object).filter(|one| matches!(one, Known::Object(..)))
                }
                _ => match call.func.as_attribute_expr() {
                    Some(method) => {
                        self.value(&method.value).filter(|one| matches!(one, Known::Input))
                    }
                    None => self.value(&call.func),
                },
            },
            _ => matches!(self.source(expression), "sys.stdin" | "sys.stdin.buffer")
                .then_some(Known::Input),
        }
    }

    fn call(&mut self, call: &ExprCall) {
        let args = &call.arguments.args;
        let span = Range::from(call.range());
        let first = args.first();
        let printed = match self.source(&call.func) {
            "sys.exit" | "exit" | "SystemExit" | "os._exit" => {
                let is_message =
                    first.is_some_and(|one| one.is_string_literal_expr() || one.is_f_string_expr());
                match first.map(|status| self.value(status)) {
                    _ if self.in_handler => {
                        self.program.computes_status |= self.text[span.clone()].contains('2')
                    }
                    _ if is_message => self.program.exits.push((1, span)),
                    Some(Some(Known::Status(all))) if first.is_some_and(Expr::is_name_expr) => {
                        self.program
                            .exits
                            .extend(all.into_iter().map(|(status, _)| (status, span.clone())));
                    }
                    Some(Some(Known::Status(all))) => self.program.exits.extend(all),
                    Some(_) => self.program.computes_status = true,
                    None => {}
                }
                None
            }
            "print" | "sys.stdout.write" if call.arguments.find_keyword("file").is_none() => {
                first.filter(|one| self.source(one).starts_with("json.dumps"))
            }
            "json.dump" => {
                first.filter(|_| args.get(1).is_some_and(|to| self.source(to) == "sys.stdout"))
            }
            _ => None,
        };
        if let Some(Known::Object(json, span)) = printed.and_then(|object| self.value(object)) {
            self.program.answers.push(PrintedObject { json, span });
        }
    }

    fn variable(&mut self, expression: &Expr) {
        let key = match (lookup(expression), expression.as_call_expr()) {
            (Some((owner, key)), _) if self.source(owner) == "os.environ" => Some(key),
            (_, Some(call)) if self.source(&call.func) == "os.getenv" => {
                call.arguments.args.first()
            }
            _ => None,
        };
        if let Some((key, name)) = key.and_then(|key| Some((key, literal(key)?.into()))) {
            let has_default =
                self.choice.is_some_and(|start| start < expression.start().to_usize());
            self.program.variables.push(Variable { name, span: key.range().into(), has_default });
        }
    }

    fn assign(&mut self, target: &'a Expr, value: &'a Expr) {
        self.visit_expr(value);
        let known = self.value(value);
        // A fallback for invalid input does not change what the name stands for.
        if self.in_handler && matches!(self.source(value), "{}" | "None") {
            return;
        }
        let was_status = matches!(self.value(target), Some(Known::Status(_)));
        self.visit_expr(target);
        if let Some((name, known)) = target.as_name_expr().zip(known).filter(|_| !was_status) {
            self.names.insert(name.id.as_str(), known);
        }
    }
}

impl<'a> Visitor<'a> for Reader<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::Assign(assign) if assign.targets.len() == 1 => {
                self.assign(&assign.targets[0], &assign.value)
            }
            Stmt::AnnAssign(assign) => {
                assign.value.iter().for_each(|value| self.assign(&assign.target, value));
            }
            Stmt::FunctionDef(function) => {
                let outer_names = self.names.clone();
                let outer_returned = self.returned.take();
                for parameter in function.parameters.iter() {
                    self.names.remove(parameter.name().as_str());
                }
                self.visit_body(&function.body);
                let returned = std::mem::replace(&mut self.returned, outer_returned);
                self.names = outer_names;
                self.names.extend(returned.map(|known| (function.name.as_str(), known)));
            }
            Stmt::Return(leave) => {
                let Some(value) = &leave.value else { return };
                self.visit_expr(value);
                match (self.value(value), &mut self.returned) {
                    _ if self.in_handler => {}
                    (Some(Known::Status(more)), Some(Known::Status(all))) => {
                        *all = union(std::mem::take(all), more)
                    }
                    (Some(Known::Object(..)), _) => {}
                    (Some(known), None) => self.returned = Some(known),
                    _ => {}
                }
            }
            _ => visitor::walk_stmt(self, statement),
        }
    }

    fn visit_except_handler(&mut self, handler: &'a ExceptHandler) {
        let outer = std::mem::replace(&mut self.in_handler, true);
        visitor::walk_except_handler(self, handler);
        self.in_handler = outer;
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        let outer = self.choice;
        let start = expression.start().into();
        let found = lookup(expression);
        if found.is_some() || expression.is_bool_op_expr() || expression.is_if_expr() {
            self.choice.get_or_insert(start);
        }
        if let Some(((_, key), Known::Payload(path))) =
            found.and_then(|found| Some((found, self.value(expression)?)))
        {
            let choice = self.choice.unwrap_or(start);
            self.program.reads.push(Read { path, span: key.range().into(), choice });
        }
        self.variable(expression);
        // A name that is reassigned or changed in place no longer has a known value.
        let changed = match expression {
            Expr::Name(name) if name.ctx.is_store() => Some(expression),
            Expr::Subscript(item) if item.ctx.is_store() => Some(&*item.value),
            Expr::Attribute(method) if matches!(method.attr.as_str(), "update" | "setdefault") => {
                Some(&*method.value)
            }
            _ => None,
        };
        if let Some(changed) = changed {
            self.names.remove(self.source(changed).split('[').next().unwrap_or_default());
        }
        if let Expr::Call(call) = expression {
            self.call(call);
        }
        visitor::walk_expr(self, expression);
        self.choice = outer;
    }
}
