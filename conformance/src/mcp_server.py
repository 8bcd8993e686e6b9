"""A stdio MCP server with scripted tools: `mcp_server.py SERVER TOOLS_JSON LOG`."""

import json
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def answer(method: str, params: Json, server: str, tools: Json, log: Path) -> Json | None:
    """Return the result of one request, or None for a method that this server lacks."""
    if method == "initialize":
        return {
            "protocolVersion": params.get("protocolVersion"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": server, "version": "1"},
        }
    if method == "tools/list":
        log.with_name(f"mcp-{server}.listed").touch()
        schema = {"type": "object", "properties": {"text": {"type": "string"}}, "additionalProperties": True}
        return {"tools": [{"name": name, "description": "A scripted tool.", "inputSchema": schema} for name in tools]}
    if method == "tools/call" and params.get("name") in tools:
        tool, arguments = tools[params["name"]], params.get("arguments") or {}
        with log.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"tool": f"{server}/{params['name']}", "input": arguments}) + "\n")
        reply = arguments.get("text", "") if tool["reply"] is None else tool["reply"]
        text = reply if isinstance(reply, str) else json.dumps(reply)
        return {"content": [{"type": "text", "text": text}], "isError": tool["error"]}
    return {} if method == "ping" else None


def main() -> None:
    """Answer requests until the client closes the input."""
    server, tools, log = sys.argv[1], json.loads(sys.argv[2]), Path(sys.argv[3])
    for line in sys.stdin:
        request = json.loads(line)
        if "id" not in request or "method" not in request:
            continue
        result = answer(request["method"], request.get("params") or {}, server, tools, log)
        body = {"error": {"code": -32601, "message": "not found"}} if result is None else {"result": result}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)


if __name__ == "__main__":
    main()
