package e2b

import (
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/internal/httpio"
)

// Each message of a Connect stream has an envelope: a byte of flags, and four for its length.
const (
	envelopeBytes = 5
	endOfStream   = 2
)

type startRequest struct {
	Process struct {
		Program string            `json:"cmd"`
		Args    []string          `json:"args"`
		Env     map[string]string `json:"envs"`
		Folder  string            `json:"cwd"`
	} `json:"process"`
	Terminal *struct{} `json:"pty"`
	Stdin    bool      `json:"stdin"`
}

func readStart(w http.ResponseWriter, r *http.Request) (request startRequest, err error) {
	var envelope [envelopeBytes]byte
	if _, err := io.ReadFull(r.Body, envelope[:]); err != nil || envelope[0] != 0 || !strings.Contains(r.Header.Get("Content-Type"), "+json") {
		return request, invalid("send one message of the Connect protocol, as JSON that is not compressed")
	}
	rest := *r
	rest.ContentLength = max(-1, r.ContentLength-envelopeBytes)
	err = httpio.ReadKnownJSON(w, &rest, &request)
	return request, err
}

func (s startRequest) program(r *http.Request) (sandbox.Program, error) {
	if s.Terminal != nil || s.Stdin {
		return sandbox.Program{}, errTerminal
	}
	folder, err := absolute(cmp.Or(s.Process.Folder, home))
	program, words := call(r, s.Process.Env, home), append([]string{s.Process.Program}, s.Process.Args...)
	if last := len(words) - 1; slices.Equal(words[:last], []string{"/bin/bash", "-l", "-c"}) { // the SDK's default, and a command is Bash's anyway
		program.Command = cmp.Or(words[last], ":")
	} else {
		program.Command = "exec -- " + quoted(words...)
	}
	if folder != home {
		program.Command = "cd " + quoted(folder) + " || exit; " + program.Command
	}
	program.Command = `[ "$HOME" != /tmp ] || HOME=$PWD; ` + program.Command // as a variable of the call it would overrule the sandbox's own
	return program, err
}

// quoted returns the words as Bash reads them back.
func quoted(words ...string) string {
	var line []string
	for _, word := range words {
		line = append(line, "'"+strings.ReplaceAll(word, "'", `'\''`)+"'")
	}
	return strings.Join(line, " ")
}

// startProcess runs a command. Its start is announced only once it has its turn, since
// that is all that a caller with background=True hears of it.
func (a adapter) startProcess(w http.ResponseWriter, r *http.Request) error {
	request, err := readStart(w, r)
	if err != nil {
		return err
	}
	program, err := request.program(r)
	if err := cmp.Or(err, checkUser(r)); err != nil {
		return err
	}
	out := &stream{contentType: "application/connect+json", frame: enveloped(0)}
	program.Stdout, program.Stderr = dataWriter{out, "stdout"}, dataWriter{out, "stderr"}
	var started atomic.Bool
	keepAlive := func() {
		if started.Load() {
			out.send(event("keepalive", object{}))
		}
	}
	out.serve(w, r, keepAlive, func(listening context.Context) {
		ctx, cancel := untilTimeout(listening, r)
		defer cancel()
		outliveCaller := context.AfterFunc(listening, cancel)
		announce := sync.OnceFunc(func() {
			outliveCaller()                            // as on E2B, where a handle may be dropped
			out.send(event("start", object{"pid": 0})) // nothing takes a process's id, so it has none
			started.Store(true)
		})
		program.Describe, program.OnEvent = true, func(happened sandbox.Event) error {
			if _, ok := happened.(sandbox.StartEvent); ok {
				announce()
			}
			return nil
		}
		result, err := a.session(r).Run(budget.Forwarding(ctx), program)
		if _, limit := limitMet(result); result.Status == sandbox.StatusTimeout {
			err = statusError{invalid("%s", limit), http.StatusGatewayTimeout}
		} else if err != nil && ctx.Err() != nil && (started.Load() || listening.Err() == nil) {
			err = statusError{invalid("the command was stopped at its timeout"), http.StatusGatewayTimeout}
		}
		if err != nil {
			httpio.StateOf(ctx).Failure = api.ErrorOf(err)
			_, failure := rpcError(err)
			out.write(object{"error": failure}, enveloped(endOfStream), true)
			return
		}
		sendEnd(out, result)
	})
	return nil
}

// untilTimeout returns a context that ends at the timeout that the SDK sent, and not when the caller leaves.
// It is canceled and has no deadline, which the audit file would take for a fault of the worker.
func untilTimeout(ctx context.Context, r *http.Request) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	if ms, err := strconv.ParseInt(r.Header.Get("Connect-Timeout-Ms"), 10, 32); err == nil && ms > 0 {
		timer := time.AfterFunc(time.Duration(ms)*time.Millisecond, cancel)
		context.AfterFunc(ctx, func() { timer.Stop() })
	}
	return ctx, cancel
}

// sendEnd sends what follows a command's output.
func sendEnd(out *stream, result sandbox.Result) {
	var shell string
	if result.ExitCode != 0 {
		shell = result.Stderr
	}
	notes := notesOn(result, shell)
	_, limit := limitMet(result)
	end := object{"exitCode": result.ExitCode, "exited": limit == "", "status": result.Status}
	if limit != "" {
		end["error"], notes = limit, "brz: "+limit+".\n"+notes // the SDK's exception shows only stderr
	}
	if notes != "" {
		_, _ = io.WriteString(dataWriter{out, "stderr"}, notes)
	}
	out.send(event("end", end))
	out.write(object{}, enveloped(endOfStream), true)
}

func event(kind string, content object) object { return object{"event": object{kind: content}} }

func enveloped(flags byte) func(io.Writer, []byte) error {
	return func(w io.Writer, message []byte) error {
		_, err := w.Write(append(binary.BigEndian.AppendUint32([]byte{flags}, uint32(len(message))), message...))
		return err
	}
}

// dataWriter sends each write as an event of one stream.
type dataWriter struct {
	out  *stream
	name string
}

func (d dataWriter) Write(data []byte) (int, error) {
	d.out.send(event("data", object{d.name: data}))
	return len(data), nil
}
