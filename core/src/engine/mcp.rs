//! Serves the tools that modules register over MCP.

use std::{io, sync::Arc};

use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    },
    service::RequestContext,
};
use serde_json::Value;

use crate::{Session, adapter::Dispatch};

pub(super) fn runtime() -> io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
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
        let images =
            result.images.into_iter().map(|one| ContentBlock::image(one.data, one.media_type));
        let content = [ContentBlock::text(result.text)].into_iter().chain(images).collect();
        Ok(if result.is_error {
            CallToolResult::error(content)
        } else {
            CallToolResult::success(content)
        }
        .into())
    }
}
