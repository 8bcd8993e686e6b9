//! Flattens a Python file's syntax tree into lists, with helpers to query them.

use ruff_python_ast::{
    Expr, Stmt, StmtFunctionDef,
    visitor::{self, Visitor},
};
use ruff_text_size::{Ranged, TextRange};

/// Every statement and expression in a block, at any depth, outer ones first.
#[derive(Default)]
pub(crate) struct Tree<'a> {
    pub(crate) body: &'a [Stmt],
    pub(crate) statements: Vec<&'a Stmt>,
    pub(crate) expressions: Vec<&'a Expr>,
}

impl<'a> Visitor<'a> for Tree<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        self.statements.push(statement);
        visitor::walk_stmt(self, statement);
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        self.expressions.push(expression);
        visitor::walk_expr(self, expression);
    }
}

impl<'a> Tree<'a> {
    pub(crate) fn of(body: &'a [Stmt]) -> Self {
        let mut tree = Self { body, ..Self::default() };
        tree.visit_body(body);
        tree
    }

    pub(crate) fn functions(&self) -> impl Iterator<Item = &'a StmtFunctionDef> {
        self.statements.iter().filter_map(|statement| statement.as_function_def_stmt())
    }

    /// Each plain name that is assigned, with its value.
    pub(crate) fn assignments(&self) -> impl Iterator<Item = (&'a str, &'a Expr)> {
        self.statements.iter().filter_map(|statement| match statement {
            Stmt::Assign(assign) if assign.targets.len() == 1 => {
                Some((name(&assign.targets[0])?, &*assign.value))
            }
            Stmt::AnnAssign(assign) => Some((name(&assign.target)?, assign.value.as_deref()?)),
            _ => None,
        })
    }

    /// Where a name is defined, assigned or imported.
    fn bindings(&self, wanted: &str) -> Vec<TextRange> {
        let defined = self.statements.iter().filter(|statement| match statement {
            Stmt::FunctionDef(function) => &function.name == wanted,
            Stmt::ClassDef(class) => &class.name == wanted,
            Stmt::ImportFrom(import) => import
                .names
                .iter()
                .any(|alias| alias.asname.as_ref().unwrap_or(&alias.name) == wanted),
            _ => false,
        });
        let stored = self.expressions.iter().filter_map(|expression| expression.as_name_expr());
        let stored = stored.filter(|name| name.id == wanted && name.ctx.is_store());
        defined.map(|statement| statement.range()).chain(stored.map(Ranged::range)).collect()
    }

    /// Whether `range` is inside a function or class of this block.
    fn is_nested(&self, range: TextRange) -> bool {
        let scopes = self
            .statements
            .iter()
            .filter(|one| one.is_function_def_stmt() || one.is_class_def_stmt());
        scopes.map(|scope| scope.range()).any(|scope| scope != range && scope.contains_range(range))
    }

    pub(crate) fn binds_globally(&self, name: &str) -> bool {
        self.bindings(name).into_iter().any(|range| !self.is_nested(range))
    }

    /// The function called `name`, unless the file also binds that name to something else.
    pub(crate) fn function(&self, name: &str) -> Option<&'a StmtFunctionDef> {
        self.functions()
            .find(|function| &function.name == name)
            .filter(|_| self.bindings(name).len() == 1)
    }
}

/// The values that a function itself returns.
pub(crate) fn returned(function: &StmtFunctionDef) -> Vec<&Expr> {
    let tree = Tree::of(&function.body);
    let returns = tree.statements.iter().filter_map(|statement| statement.as_return_stmt());
    returns
        .filter(|one| !tree.is_nested(one.range()))
        .filter_map(|one| one.value.as_deref())
        .collect()
}

pub(crate) fn first_parameter(function: &StmtFunctionDef) -> Option<&str> {
    let parameters = &function.parameters;
    parameters
        .posonlyargs
        .iter()
        .chain(&parameters.args)
        .next()
        .map(|one| one.parameter.name.as_str())
}

pub(crate) fn name(expression: &Expr) -> Option<&str> {
    expression.as_name_expr().map(|name| name.id.as_str())
}

/// `b`, for `b` and for `a.b`.
pub(crate) fn last_name(expression: &Expr) -> Option<&str> {
    name(expression).or_else(|| Some(expression.as_attribute_expr()?.attr.as_str()))
}

pub(crate) fn literal(expression: &Expr) -> Option<&str> {
    expression.as_string_literal_expr().map(|text| text.value.to_str())
}

/// The items of a tuple, list or set that is written out.
pub(crate) fn items(expression: &Expr) -> Option<&[Expr]> {
    match expression {
        Expr::Tuple(all) => Some(&all.elts),
        Expr::List(all) => Some(&all.elts),
        Expr::Set(all) => Some(&all.elts),
        _ => None,
    }
}

/// `member`, for `owner.member`.
pub(crate) fn member_of<'a>(expression: &'a Expr, owner: &str) -> Option<&'a str> {
    let attribute = expression.as_attribute_expr()?;
    (name(&attribute.value) == Some(owner)).then(|| attribute.attr.as_str())
}
