package harness

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// Object is a JSON object.
type Object = map[string]any

// Client makes requests to one server. A body that is a string, a []byte or an io.Reader is
// sent as it is, nil sends none, and anything else is sent as JSON.
type Client struct {
	URL, Key  string
	Transport http.RoundTripper // nil means the default
	header    http.Header
}

// As returns a client with another key; "" sends none.
func (c Client) As(key string) Client {
	c.Key = key
	return c
}

// WithHeader returns a client that also sends the header.
func (c Client) WithHeader(name, value string) Client {
	if c.header = c.header.Clone(); c.header == nil {
		c.header = http.Header{}
	}
	c.header.Set(name, value)
	return c
}

// Env returns the settings that point the CLI at this server.
func (c Client) Env() []string { return []string{"BRZ_URL=" + c.URL, "BRZ_API_KEY=" + c.Key} }

// Get makes a GET request.
func (c Client) Get(path string) Response {
	GinkgoHelper()
	return c.Do(http.MethodGet, path, nil)
}

// Post makes a POST request.
func (c Client) Post(path string, body any) Response {
	GinkgoHelper()
	return c.Do(http.MethodPost, path, body)
}

// Do makes a request that must get an answer, with any status.
func (c Client) Do(method, path string, body any) Response {
	GinkgoHelper()
	response, err := c.Try(method, path, body)
	Expect(err).NotTo(HaveOccurred())
	return response
}

// CloseSessions ends all the key's sessions.
func (c Client) CloseSessions() {
	GinkgoHelper()
	var open struct{ Sessions []struct{ ID string } }
	list := c.Get("/v1/sessions")
	Expect(list.Status).To(Equal(http.StatusOK))
	list.Decode(&open)
	for _, session := range open.Sessions {
		c.Do(http.MethodDelete, "/v1/sessions/"+session.ID, nil)
	}
}

// Try makes a request that may fail. It asserts nothing, so any goroutine may call it.
func (c Client) Try(method, path string, body any) (Response, error) {
	response, err := c.send(method, path, body)
	if err != nil {
		return Response{}, err
	}
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	return Response{Status: response.StatusCode, Header: response.Header, Body: Body(content)}, err
}

func (c Client) send(method, path string, body any) (*http.Response, error) {
	var reader io.Reader
	switch body := body.(type) {
	case nil:
	case string:
		reader = strings.NewReader(body)
	case []byte:
		reader = bytes.NewReader(body)
	case io.Reader:
		reader = body
	default:
		encoded, err := json.Marshal(body)
		if err != nil {
			return nil, err
		}
		reader = bytes.NewReader(encoded)
	}
	request, err := http.NewRequest(method, c.URL+path, reader)
	if err != nil {
		return nil, err
	}
	request.Close = true // a kept connection would not survive a restart of the server
	request.Header.Set("Content-Type", "application/json")
	if c.Key != "" {
		request.Header.Set("Authorization", "Bearer "+c.Key)
	}
	for name, values := range c.header {
		request.Header[name] = values
	}
	return (&http.Client{Transport: c.Transport, Timeout: Patience}).Do(request)
}

// Response is a whole answer.
type Response struct {
	Status int
	Header http.Header
	Body
}

// Body is some text, usually JSON.
type Body string

// Decode unmarshals the JSON.
func (b Body) Decode(into any) {
	GinkgoHelper()
	Expect(json.Unmarshal([]byte(b), into)).To(Succeed(), "in %.2000s", b)
}

// Field returns the value at a path that must exist, such as "results.0.stdout". A number is a float64.
func (b Body) Field(path string) any {
	GinkgoHelper()
	var value any
	b.Decode(&value)
	for step := range strings.SplitSeq(path, ".") {
		found := false
		switch parent := value.(type) {
		case Object:
			value, found = parent[step]
		case []any:
			if i, err := strconv.Atoi(step); err == nil && i < len(parent) {
				value, found = parent[i], true
			}
		}
		Expect(found).To(BeTrue(), "there is no %s in %.2000s", path, b)
	}
	return value
}
