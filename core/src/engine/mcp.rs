//! MCP in both directions: calling a server's tool as a handler, and serving modules' own tools.

use std::{io, process::Stdio, sync::Arc, time::Duration};

use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    },
    service::RequestContext,
};
use rustix::process::{Pid, Signal};
use serde_json::Value;

use super::{Shared, groups::signal_group, process};
use crate::{
    Session,
    adapter::{Dispatch, Failure, Launch},
};

fn runtime() -> io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}

/// Starts the server, calls one tool, and ends the server.
pub(super) fn call(
    shared: &Shared,
    server: &Launch,
    tool: &str,
    arguments: Value,
    timeout: Duration,
) -> Result<String, Failure> {
    fn failure(error: impl std::fmt::Display) -> Failure {
        Failure::Error(format!("the MCP server failed: {error}"))
    }
    runtime().map_err(failure)?.block_on(async {
        let mut command = tokio::process::Command::from(process::command(&shared.setup, server));
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .map_err(failure)?;
        let group = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        group.inspect(|&group| shared.processes.began(group));
        shared.processes.hire_janitor();
        let pipes = child.stdout.take().zip(child.stdin.take());
        let talk = async {
            let client =
                ().serve(pipes.ok_or_else(|| failure("it has no pipes"))?)
                    .await
                    .map_err(failure)?;
            let mut request = CallToolRequestParams::new(tool.to_owned());
            request.arguments = arguments.as_object().cloned();
            let result = client.call_tool(request).await.map_err(failure)?;
            let texts: Vec<_> = result
                .content
                .iter()
                .filter_map(|block| Some(block.as_text()?.text.as_str()))
                .collect();
            if result.is_error == Some(true) {
                Err(Failure::Error(texts.join("\n")))
            } else {
                Ok(texts.join("\n"))
            }
        };
        let answer =
            tokio::time::timeout(timeout, talk).await.unwrap_or(Err(Failure::Timeout(timeout)));
        if let Some(group) = group {
            signal_group(group, Signal::KILL);
            shared.processes.ended(group);
        }
        let _ = child.wait().await;
        answer
    })
}

/// Serves the tools that modules register on this process's stdio, until the client leaves.
pub fn serve_tools(hooks: Arc<dyn Dispatch + Send + Sync>, session: Session) -> io::Result<()> {
    let runtime = runtime()?;
    let served = runtime.block_on(async {
        let server = ToolServer { hooks, session }
            .serve(rmcp::transport::stdio())
            .await
            .map_err(io::Error::other)?;
        server.waiting().await.map(drop).map_err(io::Error::other)
    });
    runtime.shutdown_background();
    served
}

#[derive(Clone)]
struct ToolServer {
    hooks: Arc<dyn Dispatch + Send + Sync>,
    session: Session,
}

impl ToolServer {
    /// Workers are waited for on a thread, so that the server goes on answering.
    async fn ask<T: Send + 'static>(
        &self,
        ask: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> Result<T, ErrorData> {
        let server = self.clone();
        tokio::task::spawn_blocking(move || ask(&server))
            .await
            .map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }
}

impl ServerHandler for ToolServer {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools =
            self.ask(|server| server.hooks.tools(&server.session)).await?.into_iter().map(|tool| {
                let mut schema = tool.schema.as_object().cloned().unwrap_or_default();
                schema.entry("type").or_insert("object".into());
                Tool::new(tool.name, tool.description, schema)
            });
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let input = Value::Object(request.arguments.unwrap_or_default());
        let result = self
            .ask(move |server| server.hooks.call_tool(&request.name, &input, &server.session))
            .await?;
        let content = vec![ContentBlock::text(result.text)];
        Ok(if result.is_error {
            CallToolResult::error(content)
        } else {
            CallToolResult::success(content)
        }
        .into())
    }
}
