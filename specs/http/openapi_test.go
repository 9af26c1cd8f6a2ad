package http_test

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// contract is the OpenAPI document with every object closed, so that a field it lacks is a failure.
type contract struct {
	mu       sync.Mutex
	document object
	compiler *jsonschema.Compiler
}

var openAPI = sync.OnceValue(func() *contract {
	c := &contract{compiler: jsonschema.NewCompiler()}
	harness.Body(api.OpenAPI()).Decode(&c.document)
	closeObjects(c.document)
	c.compiler.AssertFormat()
	Expect(c.compiler.AddResource("urn:brz", c.document)).To(Succeed())
	return c
})

func closeObjects(value any) {
	switch value := value.(type) {
	case object:
		if value["type"] == "object" && value["properties"] != nil {
			value["additionalProperties"] = false
		}
		for _, inner := range value {
			closeObjects(inner)
		}
	case []any:
		for _, inner := range value {
			closeObjects(inner)
		}
	}
}

func (c *contract) validate(pointer string, body harness.Body) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	schema, err := c.compiler.Compile("urn:brz#" + pointer)
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(string(body)))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}

var (
	idInPath   = regexp.MustCompile(`^(/v1/(?:sessions|jobs))/[^/]+`)
	nameInPath = regexp.MustCompile(`/files/.+`)
)

// RoundTrip fails a request whose JSON answer is not the documented one.
func (c *contract) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil || response.Header.Get("Content-Type") != "application/json" || request.URL.Path == "/mcp" {
		return response, err
	}
	body, err := io.ReadAll(response.Body)
	response.Body = io.NopCloser(bytes.NewReader(body))
	pointer := "/components/schemas/ErrorResponse"
	if response.StatusCode < http.StatusBadRequest {
		path := nameInPath.ReplaceAllString(idInPath.ReplaceAllString(request.URL.Path, "$1/%7Bid%7D"), "/files/%7Bname%7D")
		path = strings.ReplaceAll(path, "/", "~1")
		pointer = fmt.Sprintf("/paths/%s/%s/responses/%d/content/application~1json/schema", path, strings.ToLower(request.Method), response.StatusCode)
	}
	if err == nil && len(body) < 1<<20 { // larger ones have the same shape, and take seconds under the race detector
		err = c.validate(pointer, harness.Body(body))
	}
	return response, err
}

func checked(server *harness.Server) *harness.Server {
	server.Transport = openAPI()
	return server
}

var _ = Describe("The OpenAPI document", func() {
	It("is served without a key", func() {
		answer := gateway.As("").Get("/openapi.json")
		Expect(answer.Field("openapi")).To(Equal("3.1.0"))
		Expect(string(answer.Body)).To(MatchJSON(api.OpenAPI()))
	})

	It("catches an answer with a field more, a field less or another type", func() {
		const closed = "/components/schemas/SessionClosed"
		Expect(openAPI().validate(closed, `{"cleanup_success": true}`)).To(Succeed())
		for _, drifted := range []harness.Body{`{"cleanup_success": true, "more": 1}`, `{}`, `{"cleanup_success": "yes"}`} {
			Expect(openAPI().validate(closed, drifted)).NotTo(Succeed())
		}
	})

	DescribeTable("lists exactly the fields that the server takes", func(path, body, schema string, alsoRead ...string) {
		_, taken, _ := strings.Cut(gateway.Post(path, body).Field("error.message").(string), "the fields here are ")
		documented := harness.Body(api.OpenAPI()).Field("components.schemas." + schema + ".properties").(object)
		Expect(strings.Split(taken, ", ")).To(ConsistOf(slices.AppendSeq(alsoRead, maps.Keys(documented))))
	},
		EntryDescription("in %[3]s"),
		Entry(nil, "/v1/execute", `{"x": 1}`, "ExecuteRequest"),
		Entry(nil, "/v1/execute", `{"files": [{"x": 1}]}`, "File"),
		Entry(nil, "/v1/generate", `{"x": 1}`, "GenerateRequest"),
		Entry(nil, "/v1/ask", `{"x": 1}`, "AskRequest"),
		Entry(nil, "/v1/batch", `{"x": 1}`, "BatchRequest"),
		Entry(nil, "/v1/batch", `{"runs": [{"x": 1}]}`, "BatchRun", "tools"),
		Entry(nil, "/v1/tool-calls/brz.0", `{"x": 1}`, "ToolReply"),
		Entry(nil, "/v1/batch", `{"runs": [{"files": [{"x": 1}]}]}`, "RunFile"),
		Entry(nil, "/v1/sessions", `{"x": 1}`, "SessionRequest"),
		Entry(nil, "/v1/sessions/brz.0/execute", `{"x": 1}`, "SessionCall"),
	)
})
