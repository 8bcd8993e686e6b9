//! The scripted model and the case's http endpoints, served on loopback by one wiremock server.

mod anthropic;
mod api;
mod gemini;
mod openai;
mod request;
mod responses;
mod script;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use serde_json::{Map, json};
use wiremock::{Mock, MockServer, ResponseTemplate, matchers};

use self::api::Api;
pub(crate) use self::request::{Request, Role};
pub(crate) use self::script::{ModelReply, Script, Tools, View, await_files};
use crate::case::{Endpoint, text_of};
use crate::error::Fault;
use crate::lock;

const APIS: [Api; 5] =
    [anthropic::API, openai::API, responses::API, gemini::API, gemini::STREAMING_API];

/// Longer than any run.
const STALL: Duration = Duration::from_secs(3600);

/// A running server. It stops when dropped.
pub(crate) struct Model {
    script: Arc<Mutex<Script>>,
    _server: MockServer,
}

impl Model {
    pub(crate) fn serve(
        listener: TcpListener,
        script: Script,
        endpoints: BTreeMap<String, Endpoint>,
    ) -> Result<Self, Fault> {
        let script = Arc::new(Mutex::new(script));
        let shared = Arc::clone(&script);
        let respond =
            move |request: &wiremock::Request| respond(&mut lock(&shared), &endpoints, request);
        let server =
            tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
                let server = MockServer::builder()
                    .listener(listener)
                    .disable_request_recording()
                    .start()
                    .await;
                Mock::given(matchers::any()).respond_with(respond).mount(&server).await;
                server
            });
        Ok(Self { script, _server: server })
    }

    /// The script and what it has recorded. The server waits while this is held.
    pub(crate) fn script(&self) -> MutexGuard<'_, Script> {
        lock(&self.script)
    }
}

fn respond(
    script: &mut Script,
    endpoints: &BTreeMap<String, Endpoint>,
    request: &wiremock::Request,
) -> ResponseTemplate {
    let path = request.url.path();
    let body = serde_json::from_slice(&request.body)
        .unwrap_or_else(|_| json!(String::from_utf8_lossy(&request.body)));
    let Some(api) = APIS.iter().find(|api| path.ends_with(api.path_end)) else {
        let headers = request.headers.iter();
        let headers: Map<_, _> = headers
            .map(|(name, value)| {
                (name.to_string(), json!(String::from_utf8_lossy(value.as_bytes())))
            })
            .collect();
        let method = request.method.as_str();
        let query = request.url.query();
        script.http.push(json!({ "path": path, "query": query, "method": method, "headers": headers, "body": body }));
        return endpoints.get(path).map_or_else(|| ResponseTemplate::new(404), endpoint_response);
    };
    let streamed = body["stream"] == true || api.path_end == gemini::STREAMING_API.path_end;
    let model = body["model"].clone();
    let delay = if script.stalls() { STALL } else { Duration::ZERO };
    let response = match script.answer((api.read)(body)) {
        Ok(answer) if streamed => ResponseTemplate::new(200)
            .set_body_raw((api.stream)(&answer, &model), "text/event-stream"),
        Ok(answer) => ResponseTemplate::new(200).set_body_json((api.whole)(&answer, &model)),
        Err(status) => {
            let error = json!({ "type": "invalid_request_error", "message": "scripted failure" });
            ResponseTemplate::new(status).set_body_json(json!({ "type": "error", "error": error }))
        }
    };
    response.set_delay(delay)
}

fn endpoint_response(endpoint: &Endpoint) -> ResponseTemplate {
    let mut response = ResponseTemplate::new(endpoint.status.unwrap_or(200))
        .set_delay(Duration::from_millis(endpoint.delay_ms));
    if let Some(body) = &endpoint.body {
        let named =
            endpoint.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("content-type"));
        let usual = if body.is_string() { "text/plain" } else { "application/json" };
        response = response.set_body_raw(text_of(body), named.map_or(usual, |(_, kind)| kind));
    }
    endpoint
        .headers
        .iter()
        .fold(response, |response, (name, value)| response.insert_header(&**name, &**value))
}
