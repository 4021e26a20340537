"""An MCP server on stdio that starts in milliseconds, pages its tools, and fails on request."""

import json
import os
import sys
from pathlib import Path

FAULTY = [
    {"name": "untyped", "inputSchema": {"properties": {"a": "string"}, "required": True}, "outputSchema": []},
    {"name": "bare", "description": None, "annotations": "none"},
    {"description": "No name"},
]


def call(name, arguments):
    if name == "echo":
        return arguments
    if name == "die":
        sys.exit(f"Bad token {os.environ.get('SMALL_TOKEN')}")
    about = {"pid": os.getpid(), "env": dict(os.environ), "cwd": str(Path.cwd())}
    return {"content": [{"type": "text", "text": json.dumps(about)}]}


def tools(cursor):
    start = int(cursor or 0)
    hints = {"readOnlyHint": True}
    page = [
        {
            "name": f"tool{n}",
            "description": "Does a thing. " * 5,
            "inputSchema": {"type": "object"},
            "annotations": hints,
        }
        for n in range(start, start + 50)
    ]
    if start:
        page[1:4] = FAULTY
    return {"tools": page} | ({} if start else {"nextCursor": "50"})


print("A banner that is not JSON", flush=True)
for line in sys.stdin:
    request = json.loads(line)
    method, params = request["method"], request.get("params", {})
    if "id" not in request or params.get("name") == "hang":
        continue
    if method == "initialize":
        info = {"name": "small", "version": "1"}
        about = {"capabilities": {"tools": {}}, "serverInfo": info, "instructions": "Dates are in UTC."}
        answer = {"result": {"protocolVersion": "2025-06-18", **about}}
    elif method == "tools/list":
        answer = {"result": tools(params.get("cursor"))}
    elif method == "tools/call" and params["name"] != "unknown":
        answer = {"result": call(params["name"], params.get("arguments"))}
    else:
        answer = {"error": {"code": -32601, "message": "Not known"}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
