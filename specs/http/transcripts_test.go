package http_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var (
	// A transcript's comments give its request and, for a task or a tool, the reply of the model or the caller.
	transcriptComment = regexp.MustCompile(`(?m)^: (POST|header|body|model|reply) (.*)$`)
	transcriptEvent   = regexp.MustCompile(`(?m)^event: (.*)\ndata: (.*)$`)
	varyingField      = regexp.MustCompile(`"(id|container|image|duration_ms|queued_ms|cpu_ms|peak_memory_bytes|command|runtime)":("[^"]*"|\["docker".*?"\]|[\d.]+)`)
)

var _ = Describe("A gateway streams what is recorded in", func() {
	paths, _ := filepath.Glob("../../server/api/transcripts/*.sse")
	It("each of several transcripts", func() { Expect(len(paths)).To(BeNumerically(">", 1)) })

	for _, path := range paths {
		It(filepath.Base(path), func() {
			transcript, request := readFile(path), map[string]string{}
			for _, match := range transcriptComment.FindAllStringSubmatch(transcript, -1) {
				request[match[1]] = match[2]
			}
			model.Script(func(w http.ResponseWriter, _ *http.Request) {
				var reply struct {
					Content      string
					FinishReason string `json:"finish_reason"`
				}
				harness.Body(request["model"]).Decode(&reply)
				harness.SendText(w, reply.Content)
				harness.SendFinish(w, reply.FinishReason)
			})
			caller, route := gateway.Client, request["POST"]
			if name, value, found := strings.Cut(request["header"], ": "); found {
				caller = caller.WithHeader(name, value)
			}
			if strings.Contains(route, "{id}") {
				id := fmt.Sprint(gateway.Post("/v1/sessions", nil).Field("id"))
				DeferCleanup(func() { gateway.Do(http.MethodDelete, "/v1/sessions/"+id, nil) })
				route = strings.Replace(route, "{id}", id, 1)
			}

			var want, got []string
			for _, match := range transcriptEvent.FindAllStringSubmatch(transcript, -1) {
				want = append(want, match[1]+" "+varyingField.ReplaceAllString(match[2], "$1"))
			}
			var events []harness.Event
			stream := caller.Stream(route, request["body"])
			if reply := request["reply"]; reply != "" {
				call := stream.Until("tool_call")
				Expect(caller.Post(fmt.Sprint("/v1/tool-calls/", call.Field("id")), reply)).To(taken)
				events = append(events, call)
			}
			events = append(events, stream.Rest()...)
			order(request["POST"], events)
			for _, event := range events {
				got = append(got, event.Name+" "+varyingField.ReplaceAllString(string(event.Body), "$1"))
			}
			Expect(got).To(Equal(want))
		})
	}
})
