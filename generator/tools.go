package generator

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/blast-radius-zero/brz/sandbox"
)

// maxSignatureBytes bounds what the model is told of its tools. None is cut, since a tool that is half described gets misused.
const maxSignatureBytes = 128 << 10

const toolsOnce = "A program that has called one gets no second try, so do not assume more of a result than its docstring says."

// describeTools tells the model of its tools, as Python. The caution says what it must know about repeating a call.
func describeTools(tools []sandbox.Tool, caution string) (string, error) {
	if len(tools) == 0 {
		return "", nil
	}
	var signatures []string
	size := 0
	for _, tool := range tools {
		signature := tool.Signature()
		if signatures, size = append(signatures, signature), size+len(signature); size > maxSignatureBytes {
			return "", &sandbox.InputError{Field: "tools", TooLarge: true, Reason: fmt.Sprintf(
				"their signatures are over the %s that a model is told; give fewer tools, or shorter descriptions", sandbox.FormatSize(maxSignatureBytes))}
		}
	}
	lines := []string{
		"These functions exist already, and work with no network. Call them from the program. Never import or define them.",
		fenced("python", strings.Join(signatures, "\n\n")),
		"Each returns plain Python values, as from json.loads, or raises ToolError, which needs no import.",
		caution,
	}
	if slices.ContainsFunc(tools, func(tool sandbox.Tool) bool { return tool.Async }) {
		lines = append(lines, "Await the async ones inside an async def, and run that with asyncio.run.")
	}
	return strings.Join(lines, "\n"), nil
}

func toolNames(tools []sandbox.Tool) (list []string) {
	for _, tool := range tools {
		list = append(list, tool.Name)
	}
	return list
}

// withoutStandIns drops the program's own definitions of its tools. A model copies a signature, or
// writes a mock, and the program would then succeed with nothing or with data that was made up.
func withoutStandIns(code string, tools names) string {
	if len(tools) == 0 {
		return code
	}
	var kept, decorators statements
	dropping := false
	for _, s := range parse(strings.Split(code, "\n"), false) {
		if s.kind != blank && indentOf(s.text) == "" {
			if strings.HasPrefix(s.code, "@") {
				decorators = append(decorators, s)
				continue
			}
			m := definition.FindStringSubmatch(s.code)
			// The program's own ToolError would not catch the real one.
			if dropping = m != nil && (tools[m[1]] || m[1] == "ToolError"); !dropping {
				kept = append(kept, decorators...)
			}
			decorators = nil
		}
		if !dropping {
			kept = append(kept, s)
		}
	}
	return append(kept, decorators...).String()
}

// watchTools changes the program so that, once it has ended, called says whether it reached a tool.
// A call that is still on its way by then is dropped, so that the answer stays true.
func watchTools(program *sandbox.Program) (called func() bool) {
	var settle sync.Once
	var reached bool
	admit := func() bool {
		settle.Do(func() { reached = true })
		return reached
	}
	program.Tools = slices.Clone(program.Tools)
	for i, tool := range program.Tools {
		if tool.Call != nil {
			program.Tools[i].Call = func(ctx context.Context, arguments json.RawMessage) (any, error) {
				if !admit() {
					return nil, context.Canceled
				}
				return tool.Call(ctx, arguments)
			}
		}
	}
	if listen := program.OnEvent; listen != nil && len(program.Tools) > 0 {
		program.OnEvent = func(event sandbox.Event) error {
			if _, isCall := event.(sandbox.ToolCallEvent); isCall && !admit() {
				return nil
			}
			return listen(event)
		}
	}
	return func() bool {
		settle.Do(func() {})
		return reached
	}
}

// notRepaired is the hint of an attempt that ends its task by failing after a call.
const notRepaired = "The program had called a tool when it failed, so no repair was tried: that could make the same calls again. " +
	"If they are safe to repeat, ask again with this attempt in the history."
