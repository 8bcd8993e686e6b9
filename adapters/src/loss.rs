//! The macros that define tables of losses, and the losses that several systems share.

/// Defines each loss under its name, and `LOSSES` as the list of them all.
macro_rules! losses {
    ($($name:ident: $code:literal, $grade:ident, $consequence:literal, $remedy:literal;)*) => {
        $(pub(crate) static $name: hookspan_core::Loss =
            hookspan_core::Loss::new($code, hookspan_core::Grade::$grade, $consequence, $remedy);)*
        pub(crate) static LOSSES: &[&hookspan_core::Loss] = &[$(&$name),*];
    };
}

/// A list of limits, each written `LOSS`, or `LOSS if WHEN, WHEN` where all must hold.
macro_rules! limits {
    ($($loss:ident $(if $($when:expr),+)?);* $(;)?) => {
        &[$(hookspan_core::adapter::Limit::new(&$loss, &[$($($when),+)?])),*]
    };
}

pub(crate) use limits;
pub(crate) use losses;

losses! {
    NO_SUCH_EVENT: "no-such-event", Inert,
        "The host has nothing that corresponds to this event, so the hook never fires there.",
        "Move the logic to an event that the host has, or accept that it runs only in its own agent.";
    SOME_EVENTS: "some-events-missing", Weaker,
        "The hook listens for several things, and the host reports only some of them.",
        "Check that the hook does not depend on the missing events, which the report names.";
    NO_SUCH_TOOL: "no-such-tool", Inert,
        "The host has no built-in tool that this hook listens for, so it never fires there.",
        "If a tool of the host does the same thing, add its name to the hook.";
    NO_SUCH_SUBJECT: "no-such-subject", Inert,
        "The host raises this event, but never with a subject that the hook listens for.",
        "Make the hook listen for one of the subjects that the report names.";
    UNKNOWN_EVENT: "unknown-event", Inert,
        "hookspan does not know this event. The hook is kept as data and never fires under another agent.",
        "Correct the name; if a newer agent has the event, upgrade hookspan.";
    DEAD_AT_HOME: "dead-at-home", Inert,
        "The hook never fires under its own agent either.",
        "`hookspan check` names the working form. If the agent's manual promises this event, migrate with `--as-documented`.";
    DOES_NOT_LOAD: "does-not-load", Inert,
        "The module fails to load, so none of its handlers run, at home or elsewhere.",
        "Correct the module. A linked migration picks up the change by itself.";
    NOT_READABLE: "not-readable", Unknown,
        "The module registers handlers in a way that hookspan cannot read without running it. They still run, but are not graded.",
        "Register each handler in the module itself under a literal event name, or try it with `hookspan test`.";
    NOT_DETACHED: "not-detached", Unknown,
        "The hook names something that `--detach` has not copied. It may fail once the agent's folder is gone.",
        "If the hook needs that file, put it under `.hookspan/` and correct the path in the copy.";
    FIELD_MISSING: "field-missing", Weaker,
        "The hook's code decides on a field that its own agent supplies and this host does not. The field is left out, or is set to `unknown`.",
        "Check that the hook does the right thing without it.";
    OWNER_UNKNOWN: "owner-unknown", Inert,
        "The hook belongs to a skill, command or agent. The host does not load that, or cannot tell when it is active.",
        "Move the hook to the settings, where it always runs.";
    BRIDGE_IGNORED: "bridge-ignored", Inert,
        "With its present settings the host does not run hookspan's registration, so no bridged hook fires.",
        "Remove the cause that the report names.";
    TOOL_NOT_OFFERED: "tool-not-offered", Inert,
        "The module registers a tool, and hookspan does not offer that to this host's model. The module's hooks still run.",
        "Provide the tool through an MCP server.";
    NEVER_ASKS: "never-asks", Stricter,
        "This host has no reliable way for a hook to ask the user or defer a call. The call is blocked instead, with the question as the reason.",
        "Leave the question to the host's own permission rules.";
    SYSTEM_PROMPT_APPENDED: "system-prompt-appended", Adapted,
        "The hook is shown an empty system prompt. The text that it returns is added to the main agent's context.",
        "To remove or replace text of the system prompt, use the host's own settings.";
    CONTEXT_LATER: "background-context-later", Adapted,
        "The output of a background hook reaches the model only with the next prompt or call.",
        "Run the hook in the foreground if the model needs its output sooner.";
    NO_WAKE: "never-wakes", Weaker,
        "A hook cannot start a turn in this host, so its objection waits for the next prompt or call.",
        "Object from a hook that runs at the end of the turn.";
    SHELL_ENV_SOURCED: "shell-env-sourced", Adapted,
        "To pass variables to a command, hookspan prefixes it with a line that reads a private file. The host's approval rules therefore see a different command.",
        "If a variable never changes, set it in the environment in which the host starts.";
    ONLY_PROMPT_AND_REPLY: "only-prompt-and-reply", Weaker,
        "The host reports only a turn's prompt and its last reply, and no message or request between them.",
        "Listen for calls and their results instead.";
    NEW_MESSAGES_ONLY: "new-messages-only", Weaker,
        "The host does not let hooks change the history. The hook is shown each new prompt and tool result, and may change that one message. Its other changes are dropped.",
        "Make the hook change each message on its own, without touching earlier ones.";
    WEB_SEARCH_OFF: "web-search-off", Stricter,
        "The host's web search runs at the model's provider, where this guard cannot see it, and it can open pages too. `migrate` therefore switches it off in the host's settings, and `--undo` restores the setting.",
        "Have the model fetch pages with `curl`, which the guard sees.";
    LOADED_BY_HOST: "loaded-by-host", Stricter,
        "The host also runs another scope's hooks by itself, with payloads that they do not expect. They may block any call, even if they are dead at home.",
        "Migrate that scope too, or remove the hooks that the report names.";
    SCOPES_IN_TURN: "scopes-run-in-turn", Stricter,
        "The host runs the bridges of several scopes one after another, so a block in one also keeps the next one's hooks from running.",
        "Keep hooks that must see every call, blocked or not, in the same scope as the guards.";
    SCOPES_OUT_OF_ORDER: "scopes-out-of-order", Weaker,
        "The host runs the bridges of several scopes in its own order, or all at once. A block in any still holds, but a hook may not see another scope's changes.",
        "Keep hooks that depend on each other, such as two redactors, in one scope.";
}
