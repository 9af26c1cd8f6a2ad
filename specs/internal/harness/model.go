package harness

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
)

// What [Model.Env] sets.
const (
	ModelName = "scripted"
	ModelKey  = "inference-key-0123456789"
)

// Model is an OpenAI-compatible server that follows a script and records what it is asked.
type Model struct {
	URL string // ends in /v1

	mu       sync.Mutex
	replies  []http.HandlerFunc
	requests []ModelRequest
}

// ModelRequest is one request for a chat completion.
type ModelRequest struct {
	Header   http.Header
	Messages []struct{ Role, Content string }
	Body
}

// NewModel starts a model with a script: see [Model.Script].
func NewModel(replies ...http.HandlerFunc) *Model {
	model := &Model{replies: replies}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/chat/completions", model.complete)
	server := httptest.NewServer(routes)
	DeferCleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	model.URL = server.URL + "/v1"
	return model
}

// Env returns the settings that point brz at this model.
func (m *Model) Env() []string {
	return []string{"BRZ_INFERENCE_URL=" + m.URL, "BRZ_INFERENCE_KEY=" + ModelKey, "BRZ_MODEL=" + ModelName}
}

// Script forgets the requests so far and sets the replies, of which the last repeats.
// A reply is [Writes], [Says], or a handler of the spec's own that injects a fault.
func (m *Model) Script(replies ...http.HandlerFunc) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.replies, m.requests = replies, nil
}

// Requests returns those received since the script was set.
func (m *Model) Requests() []ModelRequest {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

func (m *Model) complete(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var request ModelRequest
	if err := json.Unmarshal(body, &request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	request.Header, request.Body = r.Header.Clone(), Body(body)

	reply := http.NotFound
	m.mu.Lock()
	m.requests = append(m.requests, request)
	if len(m.replies) > 0 {
		reply = m.replies[min(len(m.requests), len(m.replies))-1]
	}
	m.mu.Unlock()
	reply(w, r)
}

// Writes replies with the code in a fenced block.
func Writes(code string) http.HandlerFunc {
	return Says("```python\n" + strings.TrimSuffix(code, "\n") + "\n```")
}

// Says streams the text a few characters at a time, and reports 10 prompt and 5 completion tokens.
func Says(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for piece := range slices.Chunk([]rune(text), 8) {
			SendText(w, string(piece))
		}
		SendFinish(w, "stop")
	}
}

// SendText streams one piece of a reply.
func SendText(w http.ResponseWriter, text string) {
	sendChunk(w, Object{"choices": []Object{{"index": 0, "delta": Object{"content": text}}}})
}

// SendFinish ends a reply with a finish reason such as "stop" or "length".
func SendFinish(w http.ResponseWriter, reason string) {
	sendChunk(w, Object{"choices": []Object{{"index": 0, "delta": Object{}, "finish_reason": reason}}})
	sendChunk(w, Object{"choices": []Object{}, "usage": Object{"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}})
	_, _ = io.WriteString(w, "data: [DONE]\n\n")
}

func sendChunk(w http.ResponseWriter, chunk Object) {
	chunk["object"], chunk["model"] = "chat.completion.chunk", ModelName
	encoded, _ := json.Marshal(chunk)
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = fmt.Fprintf(w, "data: %s\n\n", encoded)
	_ = http.NewResponseController(w).Flush()
}
