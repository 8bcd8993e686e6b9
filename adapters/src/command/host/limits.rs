//! The rows that the capability tables of all these agents have in common.

/// The limits of hooks on the history. These agents let no hook change it, so a hook is shown each
/// new message instead. It then suffers the given losses, like any hook that changes a result.
///
/// Python plugins are shown only the turns before the current one, and so never a new message.
macro_rules! on_history {
    ($($loss:ident),*) => {{
        use hookspan_core::{Effect, HandlerKind::{Python, TypeScript}, adapter::When};
        use $crate::loss::{NEW_MESSAGES_ONLY, NO_SUCH_EVENT, limits};
        limits![
            NO_SUCH_EVENT if When::Handler(Python);
            NEW_MESSAGES_ONLY if When::Handler(TypeScript);
            $($loss if When::Effect(Effect::Rewrite), When::Handler(TypeScript);)*
        ]
    }};
}

/// The limits of hooks on a prompt, where the system prompt can only be added to. Each of the
/// losses after the semicolon is for a hook that changes the prompt.
macro_rules! on_prompt {
    ($appended:ident; $($loss:ident),*) => {{
        use hookspan_core::{Effect, HandlerKind, adapter::When};
        $crate::loss::limits![
            $($loss if When::Effect(Effect::Rewrite);)*
            $appended if When::Effect(Effect::RewriteSystemPrompt);
            $appended if When::Handler(HandlerKind::TypeScript), When::Mentions(&["systemPrompt"]);
        ]
    }};
}

pub(crate) use {on_history, on_prompt};
