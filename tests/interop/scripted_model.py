"""A model on loopback that makes a list of tool calls, one in each answer, and then says "Done".

It streams in the form of whichever vendor's API it is asked through.
"""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import NamedTuple


class Call(NamedTuple):
    tool: str
    #: A string is the input of a tool that takes free text.
    arguments: dict | str


def anthropic(call, call_id):
    tokens = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{call_id}", "type": "message", "role": "assistant", "model": "scripted"}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done"}
    if call:
        block = {"type": "tool_use", "id": call_id, "name": call.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    ending = {"stop_reason": "tool_use" if call else "end_turn"}
    return [
        {"type": "message_start", "message": {**message, "content": [], "usage": tokens}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": ending, "usage": tokens},
        {"type": "message_stop"},
    ]


def openai_responses(call, call_id):
    item = {"type": "message", "role": "assistant", "id": call_id}
    item["content"] = [{"type": "output_text", "text": "Done"}]
    if call:
        item = {"type": "custom_tool_call", "call_id": call_id, "name": call.tool}
        item["input"] = call.arguments
    tokens = dict.fromkeys(["input_tokens", "output_tokens", "total_tokens"], 1)
    return [
        {"type": "response.created", "response": {"id": call_id}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": call_id, "usage": tokens}},
    ]


def openai_chat(call, call_id):
    delta, reason = {"content": "Done"}, "stop"
    if call:
        function = {"name": call.tool, "arguments": json.dumps(call.arguments)}
        delta = {
            "tool_calls": [{"index": 0, "id": call_id, "type": "function", "function": function}]
        }
        reason = "tool_calls"
    choices = [{"delta": delta}, {"delta": {}, "finish_reason": reason}]
    return [{"id": call_id, "choices": [{"index": 0, **choice}]} for choice in choices]


def google(call, call_id):
    part = {"text": "Done"}
    if call:
        part = {"functionCall": {"id": call_id, "name": call.tool, "args": call.arguments}}
    tokens = dict.fromkeys(["promptTokenCount", "candidatesTokenCount", "totalTokenCount"], 1)
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"candidates": [candidate], "usageMetadata": tokens}]


FORMS = {
    "/messages": anthropic,
    "/responses": openai_responses,
    "/chat/completions": openai_chat,
    ":streamGenerateContent": google,
}


def can_call_tools(request):
    """Clients also ask for titles and the like, which must not use a call up."""
    has_more = any(item.get("type") == "additional_tools" for item in request.get("input", ()))
    return (request.get("tools") or has_more) and "format" not in (request.get("text") or {})


@contextmanager
def serving(calls):
    """Yield the model's URL. `calls` is advanced only when an answer is due."""
    numbers = count()

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            path = self.path.partition("?")[0]
            form = next((FORMS[ending] for ending in FORMS if path.endswith(ending)), None)
            if form is None:
                return self.send_error(404)
            call = next(calls, None) if can_call_tools(request) else None
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in form(call, f"call_{next(numbers)}"):
                lines = [f"event: {event['type']}"] if "type" in event else []
                self.wfile.write("\n".join([*lines, f"data: {json.dumps(event)}", "\n"]).encode())
            return None

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
