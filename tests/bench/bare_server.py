"""What the MCP SDK costs by itself: one trivial tool, on stdio or at the port that is given."""

import sys

from mcp.server.mcpserver import MCPServer

server = MCPServer("bare", log_level="ERROR")


@server.tool()
def echo(text: str) -> str:
    return text


if len(sys.argv) > 1:
    server.run("streamable-http", port=int(sys.argv[1]), stateless_http=True, json_response=True)
else:
    server.run()
