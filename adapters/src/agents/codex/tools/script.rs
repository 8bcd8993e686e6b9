//! Reads the JavaScript from which the model calls its tools, to rule out that it asks for a terminal.

use oxc_ast::ast::{
    Argument, CallExpression, Expression, IdentifierName, IdentifierReference, ObjectPropertyKind,
};
use oxc_ast_visit::{Visit, walk};
use oxc_parser::ParseOptions;
use oxc_span::SourceType;

use crate::syntax::code;

/// Names through which a script can reach its tools, or change an input, out of sight.
const INDIRECT: [&str; 9] = [
    "tools",
    "eval",
    "Function",
    "globalThis",
    "Reflect",
    "constructor",
    "prototype",
    "__proto__",
    "toJSON",
];

/// Whether each command in `script` has its options written out, with no terminal among them.
pub(crate) fn needs_no_terminal(script: &str) -> bool {
    let read = code::javascript(script, SourceType::mjs(), ParseOptions::default(), |_, parsed| {
        let mut reader = Reader { is_plain: parsed.diagnostics.is_empty() };
        reader.visit_program(&parsed.program);
        reader.is_plain
    });
    read.unwrap_or(false)
}

struct Reader {
    is_plain: bool,
}

impl<'a> Visit<'a> for Reader {
    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        let member = call.callee.as_member_expression();
        let tool = member.filter(|member| member.object().is_specific_id("tools"));
        match tool.and_then(|member| member.static_property_name()) {
            Some(name) => {
                self.is_plain &=
                    name != "exec_command" || call.arguments.first().is_some_and(has_no_terminal);
                self.visit_arguments(&call.arguments);
            }
            None => walk::walk_call_expression(self, call),
        }
    }

    fn visit_identifier_reference(&mut self, word: &IdentifierReference<'a>) {
        self.is_plain &= !INDIRECT.contains(&word.name.as_str());
    }

    fn visit_identifier_name(&mut self, word: &IdentifierName<'a>) {
        self.is_plain &= !INDIRECT.contains(&word.name.as_str());
    }
}

fn has_no_terminal(options: &Argument<'_>) -> bool {
    let Argument::ObjectExpression(options) = options else { return false };
    options.properties.iter().all(|option| {
        let ObjectPropertyKind::ObjectProperty(option) = option else { return false };
        match option.key.static_name().as_deref() {
            Some("tty") => matches!(&option.value, Expression::BooleanLiteral(flag) if !flag.value),
            Some(key) => !INDIRECT.contains(&key),
            None => false,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::needs_no_terminal;

    #[test]
    fn ordinary_scripts_are_seen_to_need_no_terminal() {
        for script in [
            "text(await tools.exec_command({cmd: 'grep tty tools/*', workdir: 'a'}))",
            "// @exec: {}\nconst r = await tools.exec_command({\"cmd\": `ls ${a}`, tty: false});",
            "await Promise.all(['a', 'b'].map(cmd => tools.exec_command({cmd})))",
            "await tools.apply_patch(patch); await tools.write_stdin(load('poll'))",
        ] {
            assert!(needs_no_terminal(script), "{script}");
        }
    }

    #[test]
    fn options_that_are_not_written_out_may_hold_a_terminal() {
        for script in [
            "tools.exec_command({cmd: 'sh', tty: true})",
            "tools['exec_command']({cmd: 'sh', 'tty': wanted})",
            "tools.exec_command({cmd: 'sh', ['t' + 'ty']: true})",
            "tools.exec_command({cmd: 'sh', ...load('options')})",
            "tools.exec_command({cmd: 'sh', toJSON: () => options})",
            "tools.exec_command(options)",
            "const {exec_command: run} = tools; run({cmd: 'sh'})",
            "tools[name]({cmd: 'sh'})",
            "tools.view_image(tools.exec_command(options))",
            "eval(load('script'))",
            "tools.exec_command({",
        ] {
            assert!(!needs_no_terminal(script), "{script}");
        }
    }
}
