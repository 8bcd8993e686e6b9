//! The prompt and the calls with which `hookspan verify` tries a bridge.

use hookspan_core::Scope;

/// While this is set, a bridge runs no hook and refuses all but the fixed texts below.
pub const VARIABLE: &str = "HOOKSPAN_VERIFY";

/// The one prompt that gets through. It is a single word, since some agents quote a longer one.
pub const PROMPT: &str = "hookspan-verify";

/// The command that the bridge of `scope` refuses. The other scopes' bridges let it pass, since an
/// agent may ask no further bridge once one has refused.
pub fn command(scope: Scope) -> String {
    format!(r#"echo hookspan "probe" {scope}"#)
}

/// What [`command`] prints. A refusal that quotes the command does not contain it.
pub fn output(scope: Scope) -> String {
    format!("hookspan probe {scope}")
}

/// The reason with which the bridge of `scope` refuses. It has no full stop, since an agent may drop one.
pub fn refusal(scope: Scope) -> String {
    format!("hookspan: the {scope} bridge refuses everything while {VARIABLE} is set")
}
