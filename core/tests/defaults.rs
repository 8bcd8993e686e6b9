//! What an adapter or an embedding agent gets for the trait methods that it leaves out.

use std::{borrow::Cow, io, path::Path, sync::Arc, time::Duration};

use hookspan_core::{
    Adapter, Fault, Handler, Hook, Module, Origin, Outcome, Places, Scope, Session, System,
    adapter::{
        Capabilities, Context, Exchange, Files, Host, HostSession, Judgement, Link, Registration,
        Reply, Services, Transport,
    },
};
use serde_json::Value;

struct Bare;

/// Implements a trait's required methods, which these tests never call.
macro_rules! bare {
    ($name:ident { $(fn $method:ident $parameters:tt -> $result:ty;)* }) => {
        impl $name for Bare {
            $(fn $method $parameters -> $result { unreachable!() })*
        }
    };
}

bare!(Services {});
bare!(Exchange {
    fn payload(&self) -> Cow<'_, Value>;
    fn interpret(&mut self, _: &Hook, _: Reply) -> Outcome;
});
bare!(Context {
    fn places(&self) -> &Places;
    fn agent_pid(&self) -> u32;
    fn scratch(&self) -> io::Result<&Path>;
    fn services(&self) -> &dyn Services;
    fn host(&self) -> &Adapter;
});
bare!(Host {
    fn capabilities(&self) -> &'static Capabilities;
    fn files(&self, _: Scope) -> Vec<String>;
    fn register(&self, _: &Registration<'_>, _: &mut dyn Files) -> Result<Value, Fault>;
    fn unregister(&self, _: &Registration<'_>, _: &mut dyn Files) -> Result<(), Fault>;
    fn transport(&self) -> Transport;
    fn open(&self, _: Arc<dyn Link>) -> Arc<dyn HostSession>;
});

#[test]
fn an_agent_without_a_model_makes_up_no_verdict_and_no_history() {
    let session = Session::new("s", "/p");
    let question = Judgement::new(String::new(), "Is it safe?".into(), None, false);
    assert!(Bare.judge(&question, &session, Duration::MAX).is_err());
    assert_eq!(Bare.history(&session, 0), []);
}

#[test]
fn an_exchange_has_no_subject_and_leaves_the_time_limit_to_the_policy() {
    let origin = Origin::new(Scope::Project, "a.py");
    let hook = Hook::new(System::Aru, Handler::Python(Module::new("a.py")), origin);
    assert!(Bare.subjects().is_empty());
    assert_eq!(Bare.default_timeout(&hook), None);
}

#[test]
fn the_agents_variables_are_those_of_this_process() {
    assert_eq!(Bare.var("CARGO_PKG_NAME").as_deref(), Some("hookspan-core"));
    assert_eq!(Bare.var("HOOKSPAN_NOT_SET"), None);
}

#[test]
fn a_host_runs_every_registration_that_is_in_place() {
    assert_eq!(Bare.ignores(Scope::Project, &Places::new("/p", "/h")), None);
}
