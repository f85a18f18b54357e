"""Writes a conversation in a provider's wire format, only ever appending to the prompt."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from discovery.capability import CapabilityDescriptor
from discovery.context.definitions import Definition, define
from discovery.context.names import LOAD_TOOL, SEARCH_TOOL
from discovery.context.result import Result
from discovery.errors import DiscoveryError, InputError
from discovery.integrations import meta_tools
from discovery.integrations.meta_tools import Reply

if TYPE_CHECKING:
    from discovery.engine import Engine

Message = dict[str, Any]


class Call(NamedTuple):
    """A call to one of the catalog's tools, which is the caller's to check and run."""

    id: str
    tool: CapabilityDescriptor
    arguments: dict[str, Any]


class _Request(NamedTuple):
    id: str
    name: str
    arguments: Any


class _Helper(ABC):
    """One conversation with one provider. `state` and `limits` are those of `Engine.conversation`."""

    native: ClassVar[str | None]
    _schemas = True

    def __init__(self, engine: Engine, state: str | Mapping[str, Any] | None = None, **limits: Any) -> None:
        self._engine = engine
        self.chat = engine.conversation(state, native=self.native, **limits)
        self.tools: list[Definition] = self._fixed_tools()
        """The request's `tools`."""

    @property
    def system(self) -> str:
        """The overview, for the system prompt."""
        return self.chat.overview

    def user(self, text: str) -> list[Message]:
        """The messages to append for a user's turn: their words, then what the turn needs."""
        return self._user(text, self.chat.discover(text, schemas=self._schemas))

    async def auser(self, text: str) -> list[Message]:
        """`user`, without blocking the event loop."""
        return self._user(text, await self.chat.adiscover(text, schemas=self._schemas))

    def calls(self, reply: Any) -> list[Call]:
        """The well-formed calls to the catalog's tools in the model's reply."""
        found = []
        for request in self._requests(reply):
            if request.name not in (SEARCH_TOOL, LOAD_TOOL):
                try:
                    found.append(Call(request.id, *meta_tools.target(self._engine, request.name, request.arguments)))
                except DiscoveryError:
                    continue  # `answer` tells the model why.
        return found

    def answer(self, reply: Any, outputs: Mapping[str, Any] | None = None) -> list[Message]:
        """The messages that answer every call in the model's reply, or none if it made none.

        Pass every reply, so that the conversation knows what was said and used.

        Args:
            outputs: By call id, the results of `calls(reply)` and of any tools of the caller's own, as text or JSON.
        """
        outputs, calls = outputs or {}, self.calls(reply)
        if waiting := [call.id for call in calls if call.id not in outputs]:
            raise InputError(f"No output was given for {', '.join(waiting)}. Run each of calls(reply) first.")
        self.chat.replied("\n".join(self._said(reply)))
        for call in calls:
            self.chat.used(call.tool.id)
        answers = [(request, self._reply(request, outputs)) for request in self._requests(reply)]
        return self._answer(answers, reply) if answers else []

    async def aanswer(self, reply: Any, outputs: Mapping[str, Any] | None = None) -> list[Message]:
        """`answer`, without blocking the event loop."""
        import asyncio

        return await asyncio.to_thread(self.answer, reply, outputs)

    def _reply(self, request: _Request, outputs: Mapping[str, Any]) -> Reply:
        if request.id in outputs:
            output = outputs[request.id]
            return Reply(output if isinstance(output, str) else json.dumps(output, ensure_ascii=False, default=str))
        if request.name not in (SEARCH_TOOL, LOAD_TOOL):
            try:
                meta_tools.target(self._engine, request.name, request.arguments)
            except DiscoveryError as error:
                return Reply.error(error)
        return meta_tools.call(self._engine, request.name, request.arguments, self.chat)

    @abstractmethod
    def _fixed_tools(self) -> list[Definition]: ...

    @abstractmethod
    def _user(self, text: str, result: Result) -> list[Message]: ...

    @abstractmethod
    def _said(self, reply: Any) -> Iterator[str]: ...

    @abstractmethod
    def _requests(self, reply: Any) -> Iterator[_Request]: ...

    @abstractmethod
    def _answer(self, answers: Sequence[tuple[_Request, Reply]], reply: Any) -> list[Message]: ...


class AnthropicMessages(_Helper):
    """For the Messages API. A reply is a response's `content`.

    A tool joins `tools`, deferred, when it is first referred to. That leaves the cached prefix as it was.

    Args:
        tools: An earlier helper's `tools`, to go on from its `state`.
        push: Make tools callable with the user's turn, with no call to load them. This needs the beta
            `mid-conversation-tool-changes-2026-07-01` and a model that has it.
    """

    native = "anthropic"

    def __init__(
        self,
        engine: Engine,
        state: str | Mapping[str, Any] | None = None,
        *,
        tools: Sequence[Definition] | None = None,
        push: bool = False,
        **limits: Any,
    ) -> None:
        if state is not None and tools is None:
            raise InputError("Pass the saved tools with the state: the API refuses a reference to a tool it lacks.")
        super().__init__(engine, state, **limits)
        self.tools = list(tools or self.tools)
        self._schemas = push

    def _fixed_tools(self) -> list[Definition]:
        return meta_tools.definitions("anthropic")

    def _user(self, text: str, result: Result) -> list[Message]:
        messages = [{"role": "user", "content": _texts("text", text, result.text)}]
        if names := self._defer(result.tools("anthropic")):
            additions = [{"type": "tool_addition", "tool": {"type": "tool_reference", "name": name}} for name in names]
            messages.append({"role": "system", "content": additions})
        return messages

    def _said(self, reply: Any) -> Iterator[str]:
        return _texts_in(reply)

    def _requests(self, reply: Any) -> Iterator[_Request]:
        for block in map(_fields, reply):
            if block.get("type") == "tool_use":
                yield _Request(block["id"], block["name"], block["input"])

    def _answer(self, answers: Sequence[tuple[_Request, Reply]], reply: Any) -> list[Message]:
        results = []
        for request, answer in answers:
            references = [{"type": "tool_reference", "tool_name": name} for name in self._defer(answer.tools)]
            result = {"type": "tool_result", "tool_use_id": request.id, "content": references or str(answer)}
            results.append({**result, "is_error": answer.is_error})
        # A result that holds references may hold nothing else, and text must come after every result.
        texts = _texts("text", *(answer for _, answer in answers if answer.tools))
        return [{"role": "user", "content": [*results, *texts]}]

    def _defer(self, definitions: Sequence[Definition]) -> list[str]:
        deferred = {tool["name"]: {**tool, "defer_loading": True} for tool in definitions}
        self.tools[:] = ({tool.get("name", id(tool)): tool for tool in self.tools} | deferred).values()
        return list(deferred)


class OpenAIResponses(_Helper):
    """For the Responses API, with a client-run `tool_search`. A reply is a response's `output`."""

    native = "openai-responses"

    def _fixed_tools(self) -> list[Definition]:
        search, load = meta_tools.definitions("openai-responses")
        described = {"description": search["description"], "parameters": search["parameters"]}
        return [{"type": "tool_search", "execution": "client", **described}, load]

    def _user(self, text: str, result: Result) -> list[Message]:
        return [*self._saying(text, result.text), *self._adding(result.tools("openai-responses"))]

    def _said(self, reply: Any) -> Iterator[str]:
        for item in map(_fields, reply):
            yield from _texts_in(item["content"] if item.get("type") == "message" else ())

    def _requests(self, reply: Any) -> Iterator[_Request]:
        for item in map(_fields, reply):
            if item.get("type") == "function_call":
                yield _Request(item["call_id"], item["name"], item["arguments"])
            elif item.get("type") == "tool_search_call" and item.get("execution") == "client":
                yield _Request(item["call_id"], SEARCH_TOOL, item["arguments"])

    def _answer(self, answers: Sequence[tuple[_Request, Reply]], reply: Any) -> list[Message]:
        searches = {item["call_id"] for item in map(_fields, reply) if item.get("type") == "tool_search_call"}
        outputs: list[Message] = []
        afterwards: list[Message] = []
        for request, answer in answers:
            if request.id in searches:
                tools = [{**tool, "defer_loading": True} for tool in answer.tools]
                done = {"execution": "client", "call_id": request.id, "status": "completed"}
                outputs.append({"type": "tool_search_output", **done, "tools": tools})
                afterwards += self._saying(answer)  # That item has no place for text.
            else:
                outputs.append({"type": "function_call_output", "call_id": request.id, "output": str(answer)})
                afterwards += self._adding(answer.tools)
        return outputs + afterwards

    @staticmethod
    def _saying(*texts: str) -> list[Message]:
        return [{"type": "message", "role": "user", "content": _texts("input_text", *texts)}]

    @staticmethod
    def _adding(tools: Sequence[Definition]) -> list[Message]:
        return [{"type": "additional_tools", "role": "developer", "tools": list(tools)}] if tools else []


class ChatCompletions(_Helper):
    """For Chat Completions. A reply is a choice's `message`.

    This API can't add a tool without losing the cache, so schemas go out as text and calls come through a dispatcher.
    """

    native = None

    def _fixed_tools(self) -> list[Definition]:
        return [*meta_tools.definitions("openai"), define(meta_tools.CALL, meta_tools.CALL.name, "openai")]

    def _user(self, text: str, result: Result) -> list[Message]:
        return [{"role": "user", "content": f"{text}\n\n{result.text}" if result.text else text}]

    def _said(self, reply: Any) -> Iterator[str]:
        return _texts_in(_fields(reply).get("content") or ())

    def _requests(self, reply: Any) -> Iterator[_Request]:
        for call in _fields(reply).get("tool_calls") or ():
            if "function" in call:
                yield _Request(call["id"], call["function"]["name"], call["function"]["arguments"])

    def _answer(self, answers: Sequence[tuple[_Request, Reply]], reply: Any) -> list[Message]:
        return [{"role": "tool", "tool_call_id": request.id, "content": str(answer)} for request, answer in answers]


def _fields(item: Any) -> Mapping[str, Any]:
    """An SDK's object, or the JSON that it stands for."""
    if not isinstance(item, Mapping) and not hasattr(item, "model_dump"):
        raise InputError("Pass the response's content (Anthropic), output (Responses) or message (Chat Completions).")
    fields: Mapping[str, Any] = item if isinstance(item, Mapping) else item.model_dump()
    return fields


def _texts_in(content: str | Iterable[Any]) -> Iterator[str]:
    blocks = [{"text": content}] if isinstance(content, str) else map(_fields, content)
    return (block["text"] for block in blocks if block.get("text"))


def _texts(type: str, *texts: str) -> list[Message]:
    return [{"type": type, "text": str(text)} for text in texts if text]
