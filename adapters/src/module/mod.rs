//! Code shared by the agents that load hooks as modules. A shim connects each of them to the bridge.

pub(crate) mod shim;

use std::{fmt::Display, time::Duration};

use hookspan_core::{
    Session, System,
    adapter::{Failure, Judgement, Link},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// Why a request to a shim fails once its pipe has closed.
pub(crate) const AGENT_GONE: &str = "the agent has gone";

/// How long a shim may take to hand over something that it only has to look up.
pub(crate) const LOOKUP_LIMIT: Duration = Duration::from_secs(10);

/// The id of the agent's own session: a subagent has one of its own.
pub(crate) fn own_id(session: &Session) -> &str {
    session.subagent.as_ref().map_or(&session.id, |subagent| &subagent.id)
}

/// The messages that a shim gives in reply to `request`.
pub(crate) fn history<T: DeserializeOwned>(
    host: System,
    link: &dyn Link,
    request: Value,
) -> Result<Vec<T>, Failure> {
    let lost = |why: &dyn Display| {
        Failure::Error(format!("{} did not give the conversation ({why})", host.title()))
    };
    match link.request(request, LOOKUP_LIMIT) {
        Ok(reply) => serde_json::from_value(reply).map_err(|why| lost(&why)),
        // An agent that has gone runs no call, and the events that it left are still answered.
        Err(why) if why.to_string() == AGENT_GONE => Ok(Vec::new()),
        Err(why) => Err(lost(&why)),
    }
}

/// Has a TypeScript shim put a question to its agent's model.
pub(crate) fn judge(
    link: &dyn Link,
    question: &Judgement,
    session: &Session,
    limit: Duration,
) -> Result<Value, Failure> {
    let mut request = json!(question);
    request["op"] = json!("judge");
    request["agent"] = json!(own_id(session));
    // A longer timer would overflow in JavaScript.
    request["milliseconds"] = json!(i32::try_from(limit.as_millis()).unwrap_or(i32::MAX));
    link.request(request, limit)
}
