"""A smolagents executor: `CodeAgent(tools, model, executor=brz.smolagents.Executor(client))`."""

from __future__ import annotations

from typing import Any

from smolagents.local_python_executor import CodeOutput, InterpreterError, PythonExecutor

from ._client import Client
from ._errors import NotFoundError
from ._steps import Steps

__all__ = ["Executor"]

_LOST = "The interpreter has restarted, and the variables of earlier steps are gone."


class Executor(PythonExecutor):
    """Runs one agent's steps in a session. Its tools and managed agents run here, on the host."""

    def __init__(self, client: Client, *, profile: str | None = None) -> None:
        self.state = {"_print_outputs": ""}  # where the agent looks for a failed step's output
        self._steps = Steps(client, profile)
        self._tools: dict[str, Any] = {}
        self._variables: dict[str, Any] = {}
        self._has_variables = False

    def send_tools(self, tools: dict[str, Any]) -> None:
        """The agent calls this last before a task. An error here stops it, while a step's would go to its model."""
        self._tools, self._steps.defined = dict(tools), {}
        try:
            self._steps.prepare(self._variables)
        except NotFoundError:  # the session expired between tasks
            self.cleanup()
            self._steps.prepare(self._variables)
        self._has_variables = True

    def send_variables(self, variables: dict[str, Any]) -> None:
        self._variables.update(variables)
        self._has_variables = False

    def __call__(self, code_action: str) -> CodeOutput:
        self.state["_print_outputs"] = ""
        variables = {} if self._has_variables else self._variables
        try:
            step = self._steps.run(code_action, variables, self._tools, "final_answer")
        except NotFoundError as error:  # the session has expired, and the next step opens another
            self.cleanup()
            raise InterpreterError(f"{error}\n{_LOST}") from error
        logs = self.state["_print_outputs"] = step.printed
        self._has_variables = not step.result.state_lost
        if step.answers:
            return CodeOutput(step.answers[0], logs, is_final_answer=True)
        if not step.result.ok or step.result.state_lost:
            raise InterpreterError(step.failure + (f"\n{_LOST}" if step.result.state_lost else ""))
        return CodeOutput(step.value, logs, is_final_answer=False)

    def cleanup(self) -> None:
        """End the session. The agent's `with` block calls this, and a later step opens another."""
        self._steps.close()
        self._has_variables = False
