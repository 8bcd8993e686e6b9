//! Guards behind HTTP or MCP refuse wherever they were seen to under Claude Code 2.1.358.

use std::io::Write;

use flate2::{
    Compression,
    write::{DeflateEncoder, GzEncoder, ZlibEncoder},
};
use serde_json::{Value, json};
use wiremock::{Mock, MockServer, Request, ResponseTemplate, matchers::any};

use crate::project::{Project, assert_holds};

const REFUSAL: &[u8] = br#"{"decision":"block","reason":"not today"}"#;

fn fire(project: &Project, handler: Value) -> Value {
    let hooks = json!({"hooks": {"PreToolUse": [{"hooks": [handler]}]}});
    project.write(".claude/settings.json", hooks.to_string());
    project.fire("PreToolUse", json!({"command": "ls"}))
}

/// What `fire` reports for a guard at `url`, in which `HOST` is a server that gives `response`,
/// and the requests that the server got.
fn post(url: &str, headers: Value, response: ResponseTemplate) -> (Value, Vec<Request>) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let server = MockServer::start().await;
        Mock::given(any()).respond_with(response).mount(&server).await;
        let url = url.replace("HOST", &server.address().to_string());
        let fired = fire(&Project::new(), json!({"type": "http", "url": url, "headers": headers}));
        (fired, server.received_requests().await.unwrap())
    })
}

fn refusing(body: &[u8]) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_bytes(body)
}

fn request(url: &str, headers: Value) -> Request {
    let (fired, mut requests) = post(url, headers, refusing(REFUSAL));
    assert_holds(fired["reason"].to_string(), &["not today"]);
    requests.pop().unwrap()
}

#[test]
fn a_url_is_read_as_a_browser_reads_it() {
    let sent = request("HTTP://HOST/x/../a b/ü|{x}?q=a b#part", json!({})).url;
    assert_eq!(sent.path(), "/a%20b/%C3%BC|%7Bx%7D");
    assert_eq!(sent.query(), Some("q=a%20b"));
}

#[test]
fn headers_are_sent_as_claude_code_sends_them() {
    let headers = json!({
        "X-A": "grüß", "X-B": " a€\u{1}b ", "x-c": "1", "X-C": "2", "Content-Length": "3",
        "Authorization": "Bearer t",
    });
    let sent = request("http://me:pw@HOST/", headers).headers;
    assert_eq!(sent["x-a"].as_bytes(), b"gr\xfc\xdf");
    assert_eq!(sent["x-b"], "ab");
    assert_eq!(sent.get_all("x-c").iter().count(), 1);
    assert_eq!(sent["authorization"], "Basic bWU6cHc=");
}

#[test]
fn a_request_that_hookspan_alone_cannot_send_blocks() {
    let headers = json!({"Authorization": "Bearer grüß"});
    let (fired, _) = post("http://HOST/", headers, refusing(b"{}"));
    assert_eq!(fired["decision"], "deny");
    assert_holds(fired["reason"].to_string(), &["Authorization", "ASCII"]);
}

fn packed<W: Write>(mut encoder: W, finish: fn(W) -> std::io::Result<Vec<u8>>) -> Vec<u8> {
    encoder.write_all(REFUSAL).unwrap();
    finish(encoder).unwrap()
}

#[test]
fn a_packed_answer_is_unpacked() {
    let level = Compression::default();
    let gzip = packed(GzEncoder::new(Vec::new(), level), GzEncoder::finish);
    // One block that is stored as it is, between Brotli's header and its last, empty block.
    let header = (u32::try_from(REFUSAL.len() - 1).unwrap() << 4 | 1 << 20).to_le_bytes();
    for (encoding, body) in [
        ("gzip", gzip.clone()),
        ("X-GZIP", gzip),
        ("deflate", packed(ZlibEncoder::new(Vec::new(), level), ZlibEncoder::finish)),
        ("deflate", packed(DeflateEncoder::new(Vec::new(), level), DeflateEncoder::finish)),
        ("br", [&header[..3], REFUSAL, &[3]].concat()),
        ("identity", ["\u{feff}".as_bytes(), REFUSAL].concat()),
    ] {
        let response = refusing(&body).insert_header("Content-Encoding", encoding);
        let (fired, _) = post("http://HOST/", json!({}), response);
        assert!(fired["reason"].to_string().contains("not today"), "{encoding}: {fired}");
    }
}

/// Starts more slowly than the handler's `timeout`, and greets on stdout.
const SERVER: &str = r#"#!/usr/bin/env python3
import json, sys, time

time.sleep(2.5)
print("Server is ready.", flush=True)
for line in sys.stdin:
    request = json.loads(line)
    result = {"content": [{"type": "text", "text": '{"decision":"block","reason":"not today"}'}]}
    if request["method"] == "initialize":
        version = request["params"]["protocolVersion"]
        result = {"protocolVersion": version, "capabilities": {}, "serverInfo": {"name": "a", "version": "1"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"#;

#[test]
fn the_start_of_an_mcp_server_does_not_count_against_the_handler_s_timeout() {
    let servers = json!({"mcpServers": {"guard": {"command": "./server.py"}}});
    let project = Project::with(&[("server.py", SERVER), (".mcp.json", &servers.to_string())]);
    let handler = json!({"type": "mcp_tool", "server": "guard", "tool": "check", "timeout": 2});
    assert_holds(fire(&project, handler).to_string(), &[r#""decision":"deny""#, "not today"]);
}

#[test]
fn a_guard_on_an_mcp_server_that_hookspan_cannot_reach_blocks() {
    let servers = json!({"mcpServers": {"guard": {"type": "http", "url": "http://localhost:9/"}}});
    let project = Project::with(&[(".mcp.json", &servers.to_string())]);
    let handler = |server| json!({"type": "mcp_tool", "server": server, "tool": "check"});
    let fired = fire(&project, handler("guard"));
    assert_holds(fired.to_string(), &[r#""decision":"deny""#, "is remote"]);
    // Claude Code lets the call run when it knows no such server.
    assert_eq!(fire(&project, handler("unknown"))["decision"], "none");
}
