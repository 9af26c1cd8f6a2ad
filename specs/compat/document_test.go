package compat_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// document is a release's openapi.json. It checks requests and answers, and notes what of it they used.
type document struct {
	release  release
	body     harness.Body
	compiler *jsonschema.Compiler
	unused   map[string]bool // operations, their query parameters, and the fields of their bodies
}

// eventSchemas names each event's schema: the first of these that the document has.
// The event "result" is the operation's answer.
var eventSchemas = map[string][]string{
	"stdout": {"Text"}, "stderr": {"Text"}, "code": {"CodeEvent"}, "exit": {"Exit", "Result"},
	"run": {"RunEvent", "BatchResult"}, "attempt": {"Attempt"}, "error": {"ErrorResponse"},
}

const jsonSchema = "/content/application~1json/schema"

func (r release) document() *document {
	GinkgoHelper()
	d := &document{release: r, compiler: jsonschema.NewCompiler(), unused: map[string]bool{}}
	d.body = startGateway(r.binary(), "http://"+harness.FreeAddress()).Get("/openapi.json").Body // it needs no worker
	d.compiler.AssertFormat()
	Expect(d.compiler.AddResource("urn:released", decode(d.body))).To(Succeed())

	for name, operation := range operations(d.body) {
		d.unused[name] = true
		for _, parameter := range operation.Parameters {
			if parameter.In == "query" {
				d.unused[name+"?"+parameter.Name] = true
			}
		}
		if operation.RequestBody != nil {
			d.expectFields(d.schema(name, "/requestBody"+jsonSchema))
		}
		for status, response := range operation.Responses {
			if response.Content["application/json"] != nil {
				d.expectFields(d.schema(name, "/responses/"+status+jsonSchema))
			}
		}
	}
	for event := range eventSchemas {
		d.expectFields(d.eventSchema(event))
	}
	return d
}

type operation struct {
	Parameters  []struct{ Name, In string }
	RequestBody any
	Responses   map[string]struct{ Content object }
}

// operations returns those of an OpenAPI document, by names such as "GET /v1/jobs/{id}".
func operations(document harness.Body) map[string]operation {
	GinkgoHelper()
	var parsed struct {
		Paths map[string]struct{ Get, Post, Put, Patch, Delete *operation }
	}
	document.Decode(&parsed)
	found := map[string]operation{}
	for path, item := range parsed.Paths {
		for method, operation := range map[string]*operation{"GET": item.Get, "POST": item.Post, "PUT": item.Put, "PATCH": item.Patch, "DELETE": item.Delete} {
			if operation != nil {
				found[method+" "+path] = *operation
			}
		}
	}
	Expect(found).NotTo(BeEmpty())
	return found
}

// schema compiles the schema at a JSON pointer that starts at an operation.
func (d *document) schema(operation, pointer string) *jsonschema.Schema {
	GinkgoHelper()
	method, path, _ := strings.Cut(operation, " ")
	return d.compile("/paths/" + url.PathEscape(strings.ReplaceAll(path, "/", "~1")) + "/" + strings.ToLower(method) + pointer)
}

func (d *document) eventSchema(event string) *jsonschema.Schema {
	GinkgoHelper()
	Expect(eventSchemas).To(HaveKey(event), "a released client may refuse an event that it did not ask for")
	components := d.body.Field("components.schemas").(object)
	i := slices.IndexFunc(eventSchemas[event], func(name string) bool { return components[name] != nil })
	return d.compile("/components/schemas/" + eventSchemas[event][max(i, 0)])
}

func (d *document) compile(pointer string) *jsonschema.Schema {
	GinkgoHelper()
	schema, err := d.compiler.Compile("urn:released#" + pointer)
	Expect(err).NotTo(HaveOccurred(), "the released document has no such request or answer")
	return schema
}

// parts returns the schemas that describe the same value as this one.
func parts(schema *jsonschema.Schema) []*jsonschema.Schema {
	all := slices.Concat(schema.AllOf, schema.AnyOf, schema.OneOf)
	if schema.Ref != nil {
		all = append(all, schema.Ref)
	}
	return all
}

// expectFields lists the schema's fields, at any depth, as unused.
func (d *document) expectFields(schema *jsonschema.Schema) {
	for _, part := range parts(schema) {
		d.expectFields(part)
	}
	if schema.Items2020 != nil {
		d.expectFields(schema.Items2020)
	}
	for _, field := range schema.Properties {
		d.unused[field.Location] = true
		d.expectFields(field)
	}
}

// useFields strikes off the fields that the value has. A null is a field's value in an answer,
// but in a request it leaves the field out.
func (d *document) useFields(schema *jsonschema.Schema, value any, countNulls bool) {
	for _, part := range parts(schema) {
		if part.Validate(value) == nil {
			d.useFields(part, value, countNulls)
		}
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if schema.Items2020 != nil {
				d.useFields(schema.Items2020, item, countNulls)
			}
		}
	case object:
		for name, inner := range value {
			if field := schema.Properties[name]; field != nil && (inner != nil || countNulls) {
				delete(d.unused, field.Location)
				d.useFields(field, inner, countNulls)
			}
		}
	}
}

var idInPath = regexp.MustCompile(`^(/v1/(?:sessions|jobs))/[^/]+`)

// checkRequest makes sure that the release allowed the request, and returns its operation's name.
func (d *document) checkRequest(method, target string, body any) string {
	GinkgoHelper()
	parsed, err := url.Parse(target)
	Expect(err).NotTo(HaveOccurred())
	name := method + " " + idInPath.ReplaceAllString(parsed.Path, "$1/{id}")
	operation, documented := operations(d.body)[name]
	if !documented {
		err = fmt.Errorf("it has no %s", name)
	} else if body != nil && operation.RequestBody != nil {
		encoded, _ := json.Marshal(body)
		schema, value := d.schema(name, "/requestBody"+jsonSchema), decode(harness.Body(encoded))
		err = schema.Validate(value)
		d.useFields(schema, value, false)
	}
	if err != nil && d.release != releases[len(releases)-1] {
		Skip("this request came with a later release: " + err.Error())
	}
	Expect(err).NotTo(HaveOccurred(), "the released document does not allow the spec's request")
	for parameter := range parsed.Query() {
		delete(d.unused, name+"?"+parameter)
	}
	return name
}

// checkAnswer holds an answer, or an event's data, to a schema. A field that the schema lacks is allowed.
func (d *document) checkAnswer(schema *jsonschema.Schema, body harness.Body) {
	GinkgoHelper()
	value := decode(body)
	if err := schema.Validate(value); err != nil {
		Fail(fmt.Sprintf("%v\nin %.2000s", err, body))
	}
	d.useFields(schema, value, true)
}

// withNulls returns the body with a null for each other field of the request that may be one.
func (d *document) withNulls(operation string, body object) object {
	GinkgoHelper()
	full := object{}
	schema := d.schema(operation, "/requestBody"+jsonSchema)
	for _, part := range append(parts(schema), schema) {
		for name, field := range part.Properties {
			if field.Validate(nil) == nil {
				full[name] = nil
			}
		}
	}
	Expect(full).NotTo(BeEmpty())
	maps.Copy(full, body)
	return full
}

// client knows only the released document, and fails the spec on an answer that departs from it.
type client struct {
	*document
	http harness.Client
}

func (c client) as(key string) client { return client{c.document, c.http.As(key)} }

// call makes a request that must be answered with that status.
func (c client) call(method, target string, body any, status int) harness.Response {
	GinkgoHelper()
	name := c.checkRequest(method, target, body)
	answer := c.http.Do(method, target, body)
	Expect(answer.Status).To(Equal(status), "%s answered %.2000s", name, answer.Body)
	Expect(answer.Header.Get("X-Request-Id")).NotTo(BeEmpty())

	responses := operations(c.body)[name].Responses
	if _, unspecified := responses["default"]; unspecified {
		delete(c.unused, name)
		return answer
	}
	mediaType, _, _ := strings.Cut(answer.Header.Get("Content-Type"), ";")
	if status >= http.StatusBadRequest {
		Expect(mediaType).To(Equal("application/json"))
		c.checkAnswer(c.eventSchema("error"), answer.Body)
		return answer
	}
	Expect(responses[fmt.Sprint(status)].Content).To(HaveKey(mediaType))
	if mediaType == "application/json" {
		c.checkAnswer(c.schema(name, fmt.Sprint("/responses/", status, jsonSchema)), answer.Body)
	}
	delete(c.unused, name)
	return answer
}

func (c client) get(target string) harness.Body {
	GinkgoHelper()
	return c.call(http.MethodGet, target, nil, http.StatusOK).Body
}

func (c client) post(target string, body object) harness.Body {
	GinkgoHelper()
	return c.call(http.MethodPost, target, body, http.StatusOK).Body
}

// stream asks for events, and returns their data by name.
func (c client) stream(target string, body object) map[string][]harness.Body {
	GinkgoHelper()
	name := c.checkRequest(http.MethodPost, target, body)
	events, last := map[string][]harness.Body{}, ""
	for _, event := range c.http.Stream(target, body).Rest() {
		switch {
		case event.Name == "result":
			c.checkAnswer(c.schema(name, "/responses/200"+jsonSchema), event.Body)
		case event.Name == "exit" && name == "POST /v1/batch":
			c.checkAnswer(c.eventSchema("run"), event.Body) // a run that could not be made ends in an error
		default:
			c.checkAnswer(c.eventSchema(event.Name), event.Body)
		}
		events[event.Name], last = append(events[event.Name], event.Body), event.Name
	}
	Expect(last).To(BeElementOf("result", "error"))
	return events
}

func decode(body harness.Body) (value any) {
	GinkgoHelper()
	body.Decode(&value)
	return value
}

// have matches JSON text that has these values, or matches these matchers, at paths such as "results.0.stdout".
func have(fields object) types.GomegaMatcher {
	var all []types.GomegaMatcher
	for _, path := range slices.Sorted(maps.Keys(fields)) {
		matcher, ok := fields[path].(types.GomegaMatcher)
		if !ok {
			matcher = BeEquivalentTo(fields[path])
		}
		all = append(all, WithTransform(func(text any) object {
			return object{path: harness.Body(fmt.Sprint(text)).Field(path)}
		}, HaveKeyWithValue(path, matcher)))
	}
	return And(all...)
}
