package verify

import (
	"context"
	"encoding/json"
	"sync/atomic"

	"github.com/blast-radius-zero/brz/sandbox"
)

// undeclaredTool has a program ask for tools by names that it was not given, past the functions that it was.
// A call of the declared one, made the same way, shows that such a request does get through.
func undeclaredTool(v *verifier) finding {
	var calls atomic.Int64
	program := action("call_tools", "declared", "undeclared", "Declared", "declared ")
	program.Tools = []sandbox.Tool{{Name: "declared", Call: func(context.Context, json.RawMessage) (any, error) { return calls.Add(1), nil }}}
	answered, err := decode[[]string](v.run(program))
	if err != nil {
		return inconclusive(err)
	}
	switch others := except(answered, "declared"); {
	case len(others) > 0:
		return fail("it got a result for %q", others)
	case len(answered) == 0:
		return skip("the declared tool could not be reached either")
	case calls.Load() != 1:
		return fail("the declared tool got %d calls, where one was for it", calls.Load())
	}
	return pass("only the declared name was passed on")
}
