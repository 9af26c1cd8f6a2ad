package harness

import (
	"bufio"
	"io"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// Event is one server-sent event, with its data as the Body.
type Event struct {
	Name string
	Body
}

// Stream is an open stream of server-sent events.
type Stream struct {
	Header http.Header
	body   io.Closer
	lines  *bufio.Scanner
}

// Stream posts a request that must be answered with events.
func (c Client) Stream(path string, body any) *Stream {
	GinkgoHelper()
	response, err := c.WithHeader("Accept", "text/event-stream").send(http.MethodPost, path, body) //nolint:bodyclose // by Close
	Expect(err).NotTo(HaveOccurred())
	stream := &Stream{Header: response.Header, body: response.Body, lines: bufio.NewScanner(response.Body)}
	DeferCleanup(stream.Close)
	stream.lines.Buffer(nil, 1<<28)
	Expect(response.Header.Get("Content-Type")).To(HavePrefix("text/event-stream"), func() string {
		content, _ := io.ReadAll(response.Body)
		return response.Status + " " + string(content)
	})
	return stream
}

// Next waits for an event, and reports false at the end of the stream.
func (s *Stream) Next() (Event, bool) {
	var event Event
	for s.lines.Scan() {
		line := s.lines.Text()
		switch field, value, _ := strings.Cut(line, ":"); {
		case field == "event":
			event.Name = strings.TrimSpace(value)
		case field == "data":
			event.Body += Body(strings.TrimSpace(value))
		case line == "" && event != Event{}:
			return event, true
		}
	}
	return Event{}, false
}

// Until skips to the next event of that name, which must come.
func (s *Stream) Until(name string) Event {
	GinkgoHelper()
	for last := (Event{}); ; {
		event, ok := s.Next()
		Expect(ok).To(BeTrue(), "the stream ended with no %s event, after %v", name, last)
		if last = event; event.Name == name {
			return event
		}
	}
}

// Rest reads to the end of the stream.
func (s *Stream) Rest() []Event {
	var events []Event
	for event, ok := s.Next(); ok; event, ok = s.Next() {
		events = append(events, event)
	}
	return events
}

// Close hangs up.
func (s *Stream) Close() { _ = s.body.Close() }
