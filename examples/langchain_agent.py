"""A LangChain agent. Pass a model's name to use it; with none, a scripted model plays its part offline."""

import sys

from langchain.agents import create_agent
from langchain.agents.middleware import ToolSearchMiddleware
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from shop import REQUEST, SKILLS, TOOLS

from discovery import Engine
from discovery.integrations.frameworks.langchain import Retriever, SkillsMiddleware


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


def calling(tool, /, **arguments):
    return AIMessage("", tool_calls=[{"id": tool, "name": tool, "args": arguments}])


script = [
    calling("tool_search", query="give the money back"),
    calling("call_tool", name="create_refund", arguments={"charge_id": "ch-2"}),
    AIMessage("The second charge is refunded."),
]
model = sys.argv[1] if len(sys.argv) > 1 else Scripted(messages=iter(script))

engine = Engine.from_sources([SKILLS, *TOOLS])
names = [tool.__name__ for tool in TOOLS]
search = ToolSearchMiddleware(retriever=Retriever(engine), searchable_tools=names, loading="dispatch")
agent = create_agent(model, TOOLS, middleware=[search, SkillsMiddleware(engine)])

for message in agent.invoke({"messages": [REQUEST]})["messages"]:
    print(f"[{message.type}]", message.text or message.tool_calls)
