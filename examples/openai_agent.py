"""An OpenAI Agents SDK agent. Pass a model's name to use it; with none, a scripted model plays its part offline."""

import sys

from agents import Agent, RunConfig, Runner
from agents.testing import ScriptedModel, assistant_message, function_call
from shop import REQUEST, SKILLS, TOOLS

from discovery import Engine
from discovery.integrations.frameworks.openai_agents import function_tools

script = [
    [function_call("discover_capabilities", {"query": "refund a duplicate charge"}, call_id="1")],
    [function_call("call_capability", {"name": "create_refund", "arguments": {"charge_id": "ch-2"}}, call_id="2")],
    [assistant_message("The second charge is refunded.")],
]
model = sys.argv[1] if len(sys.argv) > 1 else ScriptedModel(script)

engine = Engine.from_sources([SKILLS, *TOOLS])
functions = {tool.__name__: tool for tool in TOOLS}
tools = function_tools(engine, run=lambda tool, arguments: functions[tool.name](**arguments))
agent = Agent("Support", instructions=engine.conversation().overview, tools=tools, model=model)

result = Runner.run_sync(agent, REQUEST, run_config=RunConfig(tracing_disabled=True))
for item in result.to_input_list()[:-1]:
    print(f"[{item.get('type', 'user')}]", item.get("content") or item.get("arguments") or item.get("output"))
print("[message]", result.final_output)
