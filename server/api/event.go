package api

import (
	"errors"
	"fmt"
	"io"
	"reflect"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// RunEvent is the whole result of one of a batch's runs, sent if the request has StreamResults.
type RunEvent struct {
	Index int `json:"index" doc:"The run's place in the batch, from 0."`
	BatchResult
}

// RunExitEvent is sent in place of a [RunEvent] without StreamResults. It has no output and no files.
type RunExitEvent RunEvent

// AnswerEvent ends a stream that succeeded. It is the JSON that the route answers with when not streaming.
type AnswerEvent []byte

const answerEventName = wire.AnswerEvent

// eventKinds has a row for each kind of server-sent event but the answer: its name, and the way from
// the event to its data and back. The folder transcripts has a recording of each.
var eventKinds = []eventKind{
	kind("start", func(e sandbox.StartEvent) Start { return Start(e) }, func(data Start) (any, error) { return sandbox.StartEvent(data), nil }),
	kind("stdout", func(e sandbox.StdoutEvent) Text { return NewText(e.Text) }, func(data Text) (any, error) {
		text, err := data.Parse()
		return sandbox.StdoutEvent{Text: text}, err
	}),
	kind("stderr", func(e sandbox.StderrEvent) Text { return NewText(e.Text) }, func(data Text) (any, error) {
		text, err := data.Parse()
		return sandbox.StderrEvent{Text: text}, err
	}),
	kind("tool_call", func(e sandbox.ToolCallEvent) ToolCall { return ToolCall(e) }, ToolCall.parse),
	kind("exit", func(e sandbox.ExitEvent) exit {
		return exit{BatchResult: BatchResult{Result: new(NewResult(e.Result))}, Value: e.Result.Value, StateLost: e.Result.StateLost}
	}, exit.parse),
	kind("exit", func(e RunExitEvent) exit { return exit{Index: &e.Index, BatchResult: e.BatchResult} }, exit.parse),
	kind("run", func(e RunEvent) RunEvent { return e }, func(data RunEvent) (any, error) { return data, nil }),
	kind("judgement", func(e JudgementEvent) JudgementEvent { return e }, func(data JudgementEvent) (any, error) { return data, nil }),
	kind("code", func(e CodeEvent) CodeEvent { return e }, func(data CodeEvent) (any, error) { return data, nil }),
	kind(wire.AttemptEvent, func(e Step) stepEvent { return stepEvent{e, &e.Output} }, stepEvent.parse),
	kind(wire.AttemptEvent, NewAttempt, func(data Attempt) (any, error) { return data.Parse() }),
	kind("error", NewErrorResponse, func(data ErrorResponse) (any, error) {
		if data.Error == nil || data.Error.Message == "" {
			return nil, errors.New("an error event has no message")
		}
		return data.Parse(), nil
	}),
}

// EncodeEvent returns the name and the one line of JSON of a server-sent event. The event is a
// [sandbox.Event], a [CodeEvent], a generator.Attempt, a [Step], a [RunEvent], a [RunExitEvent] or a [JudgementEvent]. The last
// of a stream is an [AnswerEvent] or an [*Error].
func EncodeEvent(event any) (name string, data []byte, err error) {
	if answer, ok := event.(AnswerEvent); ok {
		return answerEventName, answer, nil
	}
	name, value, err := eventData(event)
	if err == nil {
		data, err = wire.Encode(value)
	}
	return name, data, err
}

// WriteEvent writes one of [EncodeEvent]'s events as it stands in a stream, and makes no copy of its JSON.
func WriteEvent(w io.Writer, event any) error {
	if answer, ok := event.(AnswerEvent); ok {
		return wire.WriteEvent(w, wire.AnswerEvent, wire.Raw(answer))
	}
	name, value, err := eventData(event)
	if err != nil {
		return err
	}
	return wire.WriteEvent(w, name, value)
}

func eventData(event any) (name string, data any, err error) {
	for _, kind := range eventKinds {
		if data, ok := kind.encode(event); ok {
			return kind.name, data, nil
		}
	}
	return "", nil, fmt.Errorf("a %T is not an event", event)
}

// DecodeEvent undoes [EncodeEvent]. For a name that it does not know, which a later release
// may send, it returns nil and no error.
func DecodeEvent(name string, data []byte) (event any, err error) {
	if name == answerEventName {
		return AnswerEvent(data), nil
	}
	for _, kind := range eventKinds {
		if kind.name == name {
			return kind.decode(data)
		}
	}
	return nil, nil
}

type eventKind struct {
	name   string
	data   reflect.Type
	encode func(event any) (data any, ok bool)
	decode func(data []byte) (event any, err error)
}

func kind[Event, Data any](name string, encode func(Event) Data, parse func(Data) (any, error)) eventKind {
	return eventKind{name, reflect.TypeFor[Data](),
		func(event any) (any, bool) {
			if event, ok := event.(Event); ok {
				return encode(event), true
			}
			return nil, false
		},
		func(encoded []byte) (any, error) {
			var data Data
			if err := wire.DecodeKnown(encoded, &data); err != nil {
				return nil, err
			}
			return parse(data)
		}}
}

// exit is the data of an exit event: of a single run, of a session's call or, with an index, of a batch's run.
type exit struct {
	Index *int `json:"index,omitzero" doc:"In a batch: the run's place, from 0."`
	BatchResult
	Value     string `json:"value,omitzero" doc:"In a session, with the header Brz-Whole-Exit."`
	StateLost bool   `json:"state_lost,omitzero" doc:"In a session."`
}

func (data exit) parse() (any, error) {
	if data.Index != nil {
		return RunExitEvent{*data.Index, data.BatchResult}, nil
	}
	result, err := SessionResult{orZero(data.Result), &data.Value, data.StateLost}.Parse()
	return sandbox.ExitEvent{Result: result}, err
}
