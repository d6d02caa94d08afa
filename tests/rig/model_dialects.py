"""The four wire formats of the model server. In a stream, None marks the end of the text."""

import json
import uuid


def dialect_of(path):
    path = path.partition("?")[0].lower()
    return next((d for d in (Anthropic(), Chat(), Responses(), Gemini()) if path.endswith(d.ending)), None)


def _id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def _pieces(reply):
    size = reply.piece or len(reply.text) // 2 + 1
    return [reply.text[at : at + size] for at in range(0, len(reply.text), size)]


def _texts(content):
    if isinstance(content, str):
        return [content]
    return [part["text"] for part in content or () if isinstance(part.get("text"), str)]


def _neutral(model, system, turns, tools):
    """`turns` are pairs of a role and its texts."""

    def of(*roles):
        return [text for role, texts in turns if role in roles for text in texts]

    return {
        "model": model,
        "system": "\n".join([*_texts(system), *of("system", "developer")]),
        "user": of("user"),
        "assistant": of("assistant", "model"),
        "tool_results": of("tool"),
        "tools": tools,
    }


def _finish(reply, usual, cut, filtered):
    return cut if reply.cut else filtered if reply.filtered else usual


def _message(reply):
    return reply.text or f"scripted error {reply.status}"


class Anthropic:
    name, ending = "anthropic", "/messages"

    def read(self, path, body):
        turns = []
        for message in body["messages"]:
            content = message["content"]
            turns.append((message["role"], _texts(content)))
            for part in () if isinstance(content, str) else content:
                if part["type"] == "tool_result":
                    turns.append(("tool", ["\n".join(_texts(part.get("content")))]))
        return _neutral(body["model"], body.get("system"), turns, [t["name"] for t in body.get("tools", ())])

    def error(self, reply):
        kinds = {400: "invalid_request", 401: "authentication", 403: "permission", 429: "rate_limit"}
        kind = kinds.get(reply.status, "api") + "_error"
        return {"type": "error", "error": {"type": kind, "message": _message(reply)}}

    def whole(self, asked, reply):
        content = [{"type": "thinking", "thinking": reply.thought, "signature": "c2ln"}] * bool(reply.thought)
        content += [{"type": "text", "text": reply.text}] * bool(reply.text)
        for call in reply.calls:
            content.append(
                {"type": "tool_use", "id": _id("toolu"), "name": call.name, "input": call.arguments}
            )
        return {
            "id": _id("msg"),
            "type": "message",
            "role": "assistant",
            "model": asked.model,
            "content": content,
            "stop_reason": _finish(reply, "tool_use" if reply.calls else "end_turn", "max_tokens", "refusal"),
            "usage": {
                "input_tokens": reply.usage.input,
                "output_tokens": reply.usage.output,
                "cache_read_input_tokens": reply.usage.cache_read,
                "cache_creation_input_tokens": reply.usage.cache_write,
            },
        }

    def stream(self, asked, reply):
        whole = self.whole(asked, reply)
        # As from the real service, the first event has a placeholder for the output tokens.
        usage = whole["usage"] | {"output_tokens": min(1, reply.usage.output)}
        yield {
            "type": "message_start",
            "message": whole | {"content": [], "stop_reason": None, "usage": usage},
        }
        for index, block in enumerate(whole["content"]):
            if block["type"] == "text":
                empty, deltas = {"text": ""}, [{"type": "text_delta", "text": p} for p in _pieces(reply)]
            elif block["type"] == "thinking":
                empty = {"thinking": "", "signature": ""}
                deltas = [
                    {"type": "thinking_delta", "thinking": reply.thought},
                    {"type": "signature_delta", "signature": block["signature"]},
                ]
            else:
                empty = {"input": {}}
                deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
            yield {"type": "content_block_start", "index": index, "content_block": block | empty}
            for delta in deltas:
                yield {"type": "content_block_delta", "index": index, "delta": delta}
            if block["type"] == "text":
                yield None
            yield {"type": "content_block_stop", "index": index}
        yield {
            "type": "message_delta",
            "delta": {"stop_reason": whole["stop_reason"]},
            "usage": whole["usage"],
        }
        yield {"type": "message_stop"}


class Chat:
    name, ending = "chat", "/chat/completions"

    def read(self, path, body):
        turns = [(message["role"], _texts(message.get("content"))) for message in body["messages"]]
        return _neutral(body["model"], None, turns, [t[t["type"]]["name"] for t in body.get("tools") or ()])

    def error(self, reply):
        code = {401: "invalid_api_key", 429: "rate_limit_exceeded"}.get(reply.status)
        kind = "server_error" if reply.status >= 500 else "invalid_request_error"
        return {"error": {"message": _message(reply), "type": kind, "code": code}}

    def whole(self, asked, reply):
        message = {"role": "assistant", "content": reply.text or None}
        for index, call in enumerate(reply.calls):
            function = {"name": call.name, "arguments": json.dumps(call.arguments)}
            entry = {"index": index, "id": _id("call"), "type": "function", "function": function}
            message.setdefault("tool_calls", []).append(entry)
        prompt = reply.usage.input + reply.usage.cache_read
        return {
            "id": _id("chatcmpl"),
            "object": "chat.completion",
            "created": 1,
            "model": asked.model,
            "choices": [
                {
                    "index": 0,
                    "message": message,
                    "finish_reason": _finish(
                        reply, "tool_calls" if reply.calls else "stop", "length", "content_filter"
                    ),
                }
            ],
            "usage": {
                "prompt_tokens": prompt,
                "completion_tokens": reply.usage.output,
                "total_tokens": prompt + reply.usage.output,
                "prompt_tokens_details": {"cached_tokens": reply.usage.cache_read},
            },
        }

    def stream(self, asked, reply):
        whole = self.whole(asked, reply) | {"object": "chat.completion.chunk"}
        usage, choice = whole.pop("usage"), whole["choices"][0]

        def chunk(delta, finish=None):
            return whole | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

        yield chunk({"role": "assistant"} | ({"reasoning_content": reply.thought} if reply.thought else {}))
        for piece in _pieces(reply):
            yield chunk({"content": piece})
        yield None
        for call in choice["message"].get("tool_calls", ()):
            yield chunk({"tool_calls": [call]})
        yield chunk({}, choice["finish_reason"])
        yield whole | {"choices": [], "usage": usage}
        yield "[DONE]"


class Responses(Chat):
    name, ending = "responses", "/responses"

    def read(self, path, body):
        turns, tools, offered = [], [], list(body.get("tools") or ())
        for item in body["input"]:
            if item.get("type") == "additional_tools":
                offered += item["tools"]
            elif "role" in item:
                turns.append((item["role"], _texts(item.get("content"))))
            elif item["type"].endswith("call_output"):
                turns.append(("tool", ["\n".join(_texts(item["output"]))]))
        for tool in offered:
            name = tool.get("name", tool["type"])
            tools += [f"{name}__{inner['name']}" for inner in tool.get("tools", ())] or [name]
        return _neutral(body["model"], body.get("instructions"), turns, tools)

    def whole(self, asked, reply):
        output = []
        if reply.thought:
            summary = [{"type": "summary_text", "text": reply.thought}]
            output.append({"type": "reasoning", "id": _id("rs"), "summary": summary})
        if reply.text:
            content = [{"type": "output_text", "text": reply.text, "annotations": []}]
            output.append({"type": "message", "id": _id("msg"), "role": "assistant", "content": content})
        for call in reply.calls:
            item = {"id": _id("fc"), "call_id": _id("call"), "name": call.name, "status": "completed"}
            if call.namespace:
                item["namespace"] = call.namespace
            if isinstance(call.arguments, str):
                output.append(item | {"type": "custom_tool_call", "input": call.arguments})
            else:
                output.append(item | {"type": "function_call", "arguments": json.dumps(call.arguments)})
        prompt = reply.usage.input + reply.usage.cache_read
        return {
            "id": _id("resp"),
            "object": "response",
            "created_at": 1,
            "status": "completed",
            "model": asked.model,
            "output": output,
            "usage": {
                "input_tokens": prompt,
                "input_tokens_details": {"cached_tokens": reply.usage.cache_read},
                "output_tokens": reply.usage.output,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": prompt + reply.usage.output,
            },
        }

    def stream(self, asked, reply):
        whole = self.whole(asked, reply)
        yield {
            "type": "response.created",
            "response": whole | {"status": "in_progress", "output": [], "usage": None},
        }
        for index, item in enumerate(whole["output"]):
            is_text = item["type"] == "message"
            empty = {"content": []} if is_text else {}
            yield {"type": "response.output_item.added", "output_index": index, "item": item | empty}
            if is_text:
                place = {"item_id": item["id"], "output_index": index, "content_index": 0}
                yield {
                    "type": "response.content_part.added",
                    "part": item["content"][0] | {"text": ""},
                    **place,
                }
                for piece in _pieces(reply):
                    yield {"type": "response.output_text.delta", "delta": piece, **place}
                yield None
            yield {"type": "response.output_item.done", "output_index": index, "item": item}
        if reason := _finish(reply, None, "max_output_tokens", "content_filter"):
            whole |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
        yield {"type": f"response.{whole['status']}", "response": whole}


class Gemini:
    name, ending = "gemini", "generatecontent"

    def read(self, path, body):
        turns = []
        for content in body["contents"]:
            turns.append((content.get("role", "user"), _texts(content["parts"])))
            for part in content["parts"]:
                if "functionResponse" in part:
                    turns.append(("tool", [str(v) for v in part["functionResponse"]["response"].values()]))
        tools = [f["name"] for tool in body.get("tools", ()) for f in tool.get("functionDeclarations", ())]
        model = path.partition("/models/")[2].partition(":")[0]
        return _neutral(model, body.get("systemInstruction", {}).get("parts"), turns, tools)

    def error(self, reply):
        kinds = {400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 429: "RESOURCE_EXHAUSTED"}
        status = kinds.get(reply.status, "INTERNAL")
        return {"error": {"code": reply.status, "message": _message(reply), "status": status}}

    def whole(self, asked, reply):
        parts = [{"text": reply.text}] * bool(reply.text)
        parts += [{"functionCall": {"name": call.name, "args": call.arguments}} for call in reply.calls]
        prompt = reply.usage.input + reply.usage.cache_read
        return {
            "candidates": [
                {
                    "index": 0,
                    "content": {"role": "model", "parts": parts},
                    "finishReason": _finish(reply, "STOP", "MAX_TOKENS", "SAFETY"),
                }
            ],
            "modelVersion": asked.model,
            "usageMetadata": {
                "promptTokenCount": prompt,
                "cachedContentTokenCount": reply.usage.cache_read,
                "candidatesTokenCount": reply.usage.output,
                "totalTokenCount": prompt + reply.usage.output,
            },
        }

    def stream(self, asked, reply):
        parts = [{"text": reply.thought, "thought": True}] * bool(reply.thought)
        pieces = _pieces(reply)
        for part in parts + [{"text": piece} for piece in pieces[:-1]]:
            yield {"candidates": [{"index": 0, "content": {"role": "model", "parts": [part]}}]}
        yield None
        yield self.whole(asked, reply._replace(text="".join(pieces[-1:])))
