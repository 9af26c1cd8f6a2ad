package e2b

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/internal/httpio"
)

var (
	//go:embed python/charts.py
	chartsSource string
	//go:embed python/startup.py
	startupSource string

	// startup runs both files in a namespace that the cells do not see. The files are ASCII, which Go and Python quote alike.
	startup = "(lambda charts: (exec(" + strconv.Quote(chartsSource) + ", charts), " +
		"exec(" + strconv.Quote(startupSource) + ", {'describe_figure': charts['describe_figure']})))({})"
)

type executeRequest struct {
	Code     string            `json:"code"`
	Context  string            `json:"context_id"`
	Language string            `json:"language"`
	Env      map[string]string `json:"env_vars"`
}

// execute runs a cell. A caller that hangs up interrupts it, and the state is kept.
func (a adapter) execute(w http.ResponseWriter, r *http.Request) error {
	var request executeRequest
	if err := httpio.ReadKnownJSON(w, r, &request); err != nil {
		return err
	}
	if err := checkLanguage(request.Language); err != nil {
		return err
	}
	in, err := a.findContext(r, request.Context)
	if err != nil {
		return err
	}
	out := &stream{contentType: "application/x-ndjson", frame: writeLine}
	lines := func(kind string) *lineWriter {
		return &lineWriter{emit: func(text string) { out.send(object{"type": kind, "text": text, "timestamp": time.Now().UnixNano()}) }}
	}
	stdout, stderr := lines("stdout"), lines("stderr")
	program := call(r, request.Env, in.Folder)
	program.Code, program.Context, program.Stdout, program.Stderr = cmp.Or(request.Code, "\n"), in.name(), stdout, stderr

	keepAlive := func() { out.send(object{"type": "keepalive"}) }
	out.serve(w, r, keepAlive, func(ctx context.Context) {
		var result sandbox.Result
		result, err = a.session(r).Run(budget.Forwarding(ctx), program)
		stdout.flush()
		stderr.flush()
		switch {
		case err == nil:
			sendResult(out, stderr, request.Code, result)
		case errors.Is(err, sandbox.ErrNoSession) && strings.Contains(err.Error(), "during this call"):
			keepAlive() // the SDK learns that its sandbox was killed under it from an answer that breaks off
			return
		case out.withdraw():
			return
		case errors.Is(err, sandbox.ErrNoSession):
			return
		default:
			httpio.StateOf(ctx).Failure = api.ErrorOf(err)
			_, message := explain(err, 0)
			out.send(errorLine("SandboxError", message, ""))
		}
		out.write(object{"type": "end_of_execution"}, writeLine, true)
	})
	if out.withdraw() {
		return err
	}
	return nil
}

// turnWait is how long a cell or a command waits for its turn. It is less than the SDK's timeout of 60 s for a command,
// so that a call behind a server in the background is told why, and does not run once that has been stopped.
const turnWait = 30 * time.Second

// call returns what cells and commands share. PWD names the folder as E2B does, and a new interpreter starts there.
func call(r *http.Request, env map[string]string, folder string) sandbox.Program {
	all := map[string]string{"PWD": folder}
	maps.Copy(all, env)
	return sandbox.Program{Env: all, TruncateOutput: true, MaxWait: httpio.StateOf(r.Context()).WaitLeft(turnWait)}
}

// lineBreaks are those that JSON may hold as they are, and at which the SDK would split a line.
var lineBreaks = strings.NewReplacer("\u0085", `\u0085`, "\u2028", `\u2028`, "\u2029", `\u2029`)

func writeLine(w io.Writer, message []byte) error {
	_, err := io.WriteString(w, lineBreaks.Replace(string(message))+"\n")
	return err
}
