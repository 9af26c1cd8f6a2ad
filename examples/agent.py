"""A tool-calling loop: the model answers a question by running Python in a brz session.

pip install openai ./server/client/python
export BRZ_URL=... BRZ_API_KEY=... OPENAI_BASE_URL=... OPENAI_API_KEY=... OPENAI_MODEL=...
python examples/agent.py "What is the 1000th prime?"
"""

from __future__ import annotations

import json
import os
import sys
from typing import Any

import brz
from openai import OpenAI
from openai.types.chat import ChatCompletionFunctionToolParam

MAX_STEPS = 10
RUN_PYTHON: ChatCompletionFunctionToolParam = {
    "type": "function",
    "function": {
        "name": "run_python",
        "description": "Run Python with the standard library and no network. Variables stay between calls.",
        "parameters": {"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]},
    },
}


def answer(question: str, session: brz.Session) -> str:
    """Let the model run code until it answers in words."""
    model = OpenAI()
    messages: list[Any] = [{"role": "user", "content": question}]
    for _ in range(MAX_STEPS):
        reply = model.chat.completions.create(model=os.environ["OPENAI_MODEL"], messages=messages, tools=[RUN_PYTHON])
        message = reply.choices[0].message
        if not message.tool_calls:
            return message.content or ""
        messages.append(message)
        for call in message.tool_calls:
            if call.type == "function":
                result = session.run(json.loads(call.function.arguments)["code"])
                seen = {key: getattr(result, key) for key in ("status", "stdout", "stderr", "value", "state_lost")}
                messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(seen)})
    sys.exit(f"no answer after {MAX_STEPS} steps")


if __name__ == "__main__":
    with brz.Client() as client, client.session() as opened:
        print(answer(" ".join(sys.argv[1:]), opened))
