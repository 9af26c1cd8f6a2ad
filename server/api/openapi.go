package api

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/internal/fusionjson"
	"github.com/blast-radius-zero/brz/server/internal/schema"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// OpenAPI returns the gateway's OpenAPI 3.1 document. Its schemas are made from this package's types.
func OpenAPI() []byte { return slices.Clone(openAPI()) }

type object = schema.Object

// operation is what the document says of a route beyond what its types do.
type operation struct {
	route           wire.Route
	id, summary     string
	request, answer any    // values of their types; nil for none
	otherAnswer     any    // one that some requests get instead
	example         string // of a request
	status          int    // zero means 200
	events          string // those of its stream, before the last
	content         object // of an answer that is neither JSON nor text
	more            object // further fields of the operation
}

func operations() []operation {
	// These two differ from their Go types in what the document says at its end.
	type JobRequest BatchRequest
	type SessionCall ExecuteRequest
	type SessionRequest SessionOptions // under the name that generated clients know
	const (
		runEvents = "start stdout stderr tool_call exit"
		task      = `{"prompt": "Print the factorial of five."}`
		batch     = `{"code": "print(int(input()) * 2)", "runs": [{"stdin": "21", "expected_stdout": "42"}]}`
	)
	rawBytes := object{wire.RawBytes: object{"schema": object{"type": "string", "format": "binary"}}}
	open := object{"security": []object{}}
	withPassword := object{"security": []object{{"key": []string{}}, {"password": []string{}}}}
	mcp := object{"responses": object{"default": object{"description": "As MCP's streamable HTTP transport has it."}}}
	query := func(name, description string, schema object) object {
		return object{"parameters": []object{{"name": name, "in": "query", "description": description, "schema": schema}}}
	}
	return []operation{
		{route: wire.Execute, id: "execute", summary: "Run a program in a new container. A program's failure is a 200.",
			request: ExecuteRequest{}, example: `{"code": "print(6 * 7)"}`, answer: Result{}, events: runEvents},
		{route: wire.Generate, id: "generate", summary: "Have the model write code, and do not run it.",
			request: GenerateRequest{}, example: task, answer: GenerateResponse{}, events: "code"},
		{route: wire.Ask, id: "ask", summary: "Have the model write code, run it, and repair it if it fails. With max_steps, have it work in a session and answer in words.",
			request: AskRequest{}, example: task, answer: AskResponse{}, otherAnswer: StepsResponse{}, events: "code " + runEvents + " attempt"},
		{route: wire.Batch, id: "batch", summary: "Run many programs on a few containers.",
			request: BatchRequest{}, example: batch, answer: BatchResponse{}, events: "exit run"},
		{route: wire.Judge, id: "judge", summary: "Run each program on each test, and give their verdicts.",
			request: JudgeRequest{}, example: `{"programs": ["print(int(input()) * 2)"], "tests": [{"stdin": "21", "expected_stdout": "42"}]}`,
			answer: JudgeResponse{}, events: "judgement"},
		{route: wire.OpenSession, id: "openSession", summary: "Open a container whose variables and files stay between calls.",
			request: SessionRequest{}, example: `{}`, answer: Session{}, status: http.StatusCreated},
		{route: wire.CallSession, id: "callSession", summary: "Run code in a session.",
			request: SessionCall{}, example: `{"code": "6 * 7"}`, answer: SessionResult{}, events: runEvents},
		{route: wire.CloseSession, id: "closeSession", summary: "Remove a session's container.", answer: SessionClosed{}},
		{route: wire.ListSessions, id: "sessions", summary: "The key's own sessions, on the worker that answers.", answer: SessionList{}},
		{route: wire.InspectSession, id: "session", summary: "Describe a session. It does not count as a use.", answer: SessionInfo{}},
		{route: wire.UpdateSession, id: "updateSession", summary: "Change a session's deadline or labels.",
			request: SessionUpdate{}, example: `{"timeout_ms": 600000}`, answer: SessionInfo{}},
		{route: wire.ListFiles, id: "files", summary: "List a session's files.", answer: FileList{}},
		{route: wire.PutFile, id: "putFile", summary: "Store the body as a file, whole or not at all. It is bounded by the profile's work_bytes.",
			answer: FileInfo{}, more: object{"requestBody": object{"content": rawBytes}}},
		{route: wire.GetFile, id: "getFile", summary: "Get a file's bytes.", content: rawBytes},
		{route: wire.DeleteFile, id: "deleteFile", summary: "Delete a file or a link.", status: http.StatusNoContent},
		{route: wire.ReplyToTool, id: "replyToTool", summary: "Answer a tool_call event, once. It counts against none of the key's limits.",
			request: ToolReply{}, example: `{"result": 42}`, status: http.StatusNoContent},
		{route: wire.SubmitJob, id: "submitJob", summary: "Keep a batch in the queue. Needs BRZ_NATS_URL.",
			request: JobRequest{}, example: batch, answer: Job{}, status: http.StatusAccepted},
		{route: wire.GetJob, id: "job", summary: "A job's progress.", answer: Job{}},
		{route: wire.CancelJob, id: "cancelJob", summary: "Cancel a job. It keeps the results that it has.", answer: Job{},
			more: query("purge", "Also delete it and its results.", object{"type": "boolean"})},
		{route: wire.JobResults, id: "jobResults", summary: "A page of a job's results.", answer: JobResults{},
			more: query("offset", "The first run on the page.", object{"type": "integer", "minimum": 0, "default": 0})},
		{route: wire.Info, id: "info", summary: "The version, the model, and the profiles with their limits.", answer: Info{}},
		{route: wire.RunCode, id: "runCode", summary: "SandboxFusion's route. Overload is a 504.", more: withPassword,
			request: fusionjson.FusionRequest{}, example: `{"code": "print(6 * 7)", "language": "python"}`, answer: fusionjson.FusionResponse{}},
		{route: wire.Ping, id: "ping", summary: `SandboxFusion's probe. It answers "pong".`, answer: "", more: withPassword},
		{route: wire.MCPSend, id: "mcpSend", summary: "Send an MCP message.", more: mcp},
		{route: wire.MCPListen, id: "mcpListen", summary: "Listen for MCP messages.", more: mcp},
		{route: wire.MCPClose, id: "mcpClose", summary: "End an MCP session.", more: mcp},
		{route: wire.Metrics, id: "metrics", summary: "Metrics for Prometheus."},
		{route: wire.Alive, id: "health", summary: "Whether the process answers.", answer: wire.Health{}, more: open},
		{route: wire.Ready, id: "ready", summary: "Whether engine, image and worker are there, and the server is not draining.", answer: wire.Health{}, more: open},
		{route: wire.OpenAPI, id: "openAPI", summary: "This document.", answer: map[string]any{}, more: open},
	}
}

var openAPI = sync.OnceValue(func() []byte {
	b := schema.NewBuilder(map[reflect.Type]any{
		reflect.TypeFor[sandbox.Status]():  statuses,
		reflect.TypeFor[sandbox.Verdict](): verdicts(),
		reflect.TypeFor[Code]():            append(slices.Sorted(maps.Keys(httpStatuses)), CodeCancelled),
		reflect.TypeFor[JobState]():        []JobState{JobQueued, JobRunning, JobDone, JobFailed, JobCancelled},
	})
	paths := map[string]object{}
	for _, op := range operations() {
		method, path := op.route.Split("{id}")
		if paths[path] == nil {
			paths[path] = object{}
		}
		if paths[path][strings.ToLower(method)] = op.describe(b); strings.Contains(path, "{id}") {
			paths[path]["parameters"] = []object{{"name": "id", "in": "path", "required": true, "schema": object{"type": "string", "pattern": wire.IDPattern}}}
		}
		if strings.Contains(path, "{name}") {
			paths[path]["parameters"] = append(paths[path]["parameters"].([]object), object{
				"name": "name", "in": "path", "required": true, "schema": object{"type": "string", "minLength": 1},
				"description": "A path relative to /work. Its slashes may be percent-encoded.",
			})
		}
	}
	failure := jsonContent(b.Of(reflect.TypeFor[ErrorResponse](), schema.Answer))

	// What the types cannot say.
	properties := func(component string) object { return b.Components[component]["properties"].(object) }
	properties("JobRequest")["runs"].(object)["maxItems"] = MaxJobRuns
	properties("JobRequest")["stream_results"] = object{"enum": []any{false, nil}, "description": "Not for jobs."}
	properties("File")["encoding"] = object{"enum": []any{"utf8", "utf-8", "base64", "", nil}, "default": "utf8"}
	b.Components["BatchResult"]["oneOf"] = []object{{"required": []string{"status"}}, {"required": []string{"error"}}}
	properties("SessionCall")["args"].(object)["description"] = "Only with a command."
	delete(properties("BatchRun"), "tools")
	delete(b.Components, "RunTool")
	properties("Tool")["parameters"].(object)["anyOf"].([]object)[0]["type"] = "object"
	delete(b.Components["FusionRequest"], "additionalProperties")

	document, err := json.Marshal(object{
		"openapi": "3.1.0", "paths": paths, "security": []object{{"key": []string{}}},
		"info": object{
			"title": "Blast Radius Zero", "version": "1", "license": object{"name": "MIT", "identifier": "MIT"},
			"description": "Runs Python in locked, single-use containers. Bodies are JSON whatever their content type; " +
				"null leaves an optional field out. Every answer has X-Request-Id.",
		},
		"components": object{
			"schemas": b.Components,
			"securitySchemes": object{
				"key":      object{"type": "http", "scheme": "bearer"},
				"password": object{"type": "http", "scheme": "basic", "description": "The key as the password, with any user name."},
			},
			"responses": object{
				"Refused": object{
					"description": "400 invalid_request, 401 unauthorized, 404 not_found, 413 too_large, 429 busy or rate_limited.", "content": failure,
					"headers": object{"Retry-After": object{"description": "Seconds, with a 429.", "schema": object{"type": "integer"}}},
				},
				"Failed": object{"description": "501 not_configured; 502 inference_failed, reply_truncated or no_code; 503 unavailable.", "content": failure},
			},
		},
	})
	if err != nil {
		panic(err) // a malformed tag or example
	}
	return document
})

func jsonContent(schema object) object { return object{"application/json": object{"schema": schema}} }

func (op operation) describe(b *schema.Builder) object {
	answer := object{"description": "The answer.", "content": object{"text/plain": object{"schema": object{"type": "string"}}}}
	described := object{"operationId": op.id, "summary": op.summary, "responses": object{
		strconv.Itoa(cmp.Or(op.status, http.StatusOK)): answer,
		"4XX": object{"$ref": "#/components/responses/Refused"}, "5XX": object{"$ref": "#/components/responses/Failed"},
	}}
	if op.request != nil {
		body := object{"schema": b.Of(reflect.TypeOf(op.request), schema.Request), "example": json.RawMessage(op.example)}
		described["requestBody"] = object{"required": op.example != "{}", "content": object{"application/json": body}}
	}
	if op.answer != nil {
		answer["content"] = jsonContent(b.Of(reflect.TypeOf(op.answer), schema.Answer))
	}
	if op.otherAnswer != nil {
		answer["content"] = jsonContent(object{"anyOf": []object{b.Of(reflect.TypeOf(op.answer), schema.Answer), b.Of(reflect.TypeOf(op.otherAnswer), schema.Answer)}})
	}
	if op.content != nil {
		answer["content"] = op.content
	}
	if op.status == http.StatusNoContent {
		delete(answer, "content")
	}
	if op.events != "" {
		events := object{}
		for _, kind := range eventKinds {
			if slices.Contains(strings.Fields(op.events+" error"), kind.name) {
				data := b.Of(kind.data, schema.Answer)
				if other := events[kind.name]; other != nil && !reflect.DeepEqual(other, data) {
					data = object{"anyOf": []any{data, other}}
				}
				events[kind.name] = data
			}
		}
		answer["content"].(object)[wire.EventStream] = object{"x-events": events}
		answer["description"] = "The answer. With Accept: text/event-stream, the events in x-events, and last result (the answer) or error."
	}
	if op.status == http.StatusCreated || op.status == http.StatusAccepted { // it makes something, whose id the routes below its path take
		_, path := op.route.Split("")
		links := object{}
		for _, other := range operations() {
			if _, below := other.route.Split("{id}"); strings.HasPrefix(below, path+"/{id}") {
				links[other.id] = object{"operationId": other.id, "parameters": object{"id": "$response.body#/id"}}
			}
		}
		answer["links"] = links
	}
	maps.Copy(described, op.more)
	return described
}
