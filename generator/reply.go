package generator

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/blast-radius-zero/brz/sandbox"
)

// event is one piece of a streamed reply. A reply that is not streamed, and an error, have the same shape.
type event struct {
	Model   string
	Choices []struct {
		Delta, Message turn
		FinishReason   string `json:"finish_reason"`
		Error          any
	}
	Usage *struct {
		Prompt     int `json:"prompt_tokens"`
		Completion int `json:"completion_tokens"`
		Total      int `json:"total_tokens"`
	}
	Error, Message, Detail any
}

// turn is the model's message, or a piece of it.
type turn struct {
	Content, Refusal content
	ToolCalls        []struct {
		Index    int
		ID       string
		Function function
	} `json:"tool_calls"`
	FunctionCall *function `json:"function_call"` // the older form
}

// function is a tool call, or a piece of one.
type function struct {
	Name      string
	Arguments arguments
}

// arguments is JSON. Most servers send it as a string, and some as it is.
type arguments string

func (a *arguments) UnmarshalJSON(data []byte) error {
	if data[0] == '{' || data[0] == '[' {
		*a = arguments(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(a))
}

// content is a string, a part, a list of parts or null. Parts that are not text, such as thinking, are dropped.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] == '{' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(c))
	}
	var parts []any
	err := json.Unmarshal(data, &parts)
	var all strings.Builder
	for _, part := range parts {
		if fields, ok := part.(map[string]any); ok && fields["thought"] != true && (fields["type"] == nil || fields["type"] == "text" || fields["type"] == "output_text") {
			part = fields["text"]
		}
		text, _ := part.(string)
		all.WriteString(text)
	}
	*c = content(all.String())
	return err
}

// errorMessage returns the error that the event reports, nested or flat, or "".
func (e *event) errorMessage() string {
	if len(e.Choices) > 0 {
		return cmp.Or(errorText(e.Error), errorText(e.Choices[0].Error))
	}
	said := errorText(e.Error)
	if more := cmp.Or(errorText(e.Message), errorText(e.Detail)); more != "" && more != said {
		return strings.TrimPrefix(said+": "+more, ": ")
	}
	return said
}

func errorText(value any) string {
	switch value := value.(type) {
	case nil, bool:
		return ""
	case string:
		return value
	case map[string]any:
		if text, _ := value["message"].(string); text != "" || len(value) == 0 {
			return text
		}
	}
	return fmt.Sprint(value)
}

// reply is what has arrived of the model's answer.
type reply struct {
	text, refusal strings.Builder
	model, finish string
	usage         Usage
	calls         []*toolCall
	callBytes     int
}

// toolCall is what has arrived of one call.
type toolCall struct {
	index     int
	id, name  string
	arguments strings.Builder
}

var errEndless = fmt.Errorf("%w: it passed 1 MiB without ending; try again, or another model", ErrTruncated)

// add takes in one event, and returns the text that it brought.
func (r *reply) add(data []byte) (string, error) {
	var e event
	if err := json.Unmarshal(data, &e); err != nil {
		return "", errors.New("it sent something that is not a chat completion")
	}
	r.model = cmp.Or(e.Model, r.model)
	if u := e.Usage; u != nil {
		r.usage = Usage{u.Prompt, u.Completion, cmp.Or(u.Total, u.Prompt+u.Completion)}
	}
	if said := e.errorMessage(); said != "" {
		return "", errors.New(said)
	}
	if len(e.Choices) == 0 {
		return "", nil
	}
	choice := e.Choices[0]
	text := string(choice.Delta.Content)
	if r.text.Len() == 0 { // some servers repeat the whole message in their last event
		text = cmp.Or(text, string(choice.Message.Content))
	}
	r.text.WriteString(text)
	if r.addCalls(choice.Delta); len(r.calls) == 0 {
		r.addCalls(choice.Message)
	}
	r.refusal.WriteString(string(choice.Delta.Refusal + choice.Message.Refusal))
	if choice.FinishReason != "" && (r.finish == "" || r.whole()) {
		r.finish = strings.ToLower(choice.FinishReason)
	}
	if r.text.Len()+r.refusal.Len()+r.callBytes > sandbox.MaxCodeBytes || len(r.calls) > maxBlocks {
		return "", errEndless
	}
	return text, nil
}

func (r *reply) addCalls(t turn) {
	for _, call := range t.ToolCalls {
		r.addCall(call.Index, call.ID, call.Function)
	}
	if t.FunctionCall != nil {
		r.addCall(0, "", *t.FunctionCall)
	}
}

// addCall adds a piece to the latest call of its index. Some servers give every call
// the index 0, so a new id starts a new call too, as does a name after whole arguments.
func (r *reply) addCall(index int, id string, piece function) {
	var call *toolCall
	for _, earlier := range r.calls {
		if earlier.index == index {
			call = earlier
		}
	}
	if call == nil || piece.Name != "" && (id != "" && id != call.id || piece.Arguments != "" && call.isWhole()) {
		call = &toolCall{index: index, id: id}
		r.calls = append(r.calls, call)
	}
	call.name = cmp.Or(call.name, piece.Name)
	call.arguments.WriteString(string(piece.Arguments))
	r.callBytes += len(piece.Arguments)
}

func (c *toolCall) isWhole() bool {
	text := c.arguments.String()
	return strings.HasSuffix(text, "}") && json.Valid([]byte(text))
}

// calledCode returns the code in the reply's tool calls.
func (r *reply) calledCode(own names) (found []*block) {
	for _, call := range r.calls {
		if !thinkLabel.MatchString(call.name) && !own[call.name] {
			found = append(found, blocksInArgument(call.arguments.String(), call.name, own)...)
		}
	}
	return found
}

// whole reports whether the model ended the reply of its own accord.
func (r *reply) whole() bool {
	switch r.finish {
	case "stop", "eos", "eos_token", "end_turn", "stop_sequence", "tool_calls", "function_call", "tool_use":
		return true
	}
	return false
}
