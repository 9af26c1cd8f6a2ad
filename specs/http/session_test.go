package http_test

import (
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("A session", Ordered, func() {
	var path string
	var container any

	It("opens with an empty body", func() {
		opened := gateway.Post("/v1/sessions", nil)
		Expect(opened.Status).To(Equal(http.StatusCreated))
		path = "/v1/sessions/" + opened.Field("id").(string)
	})

	It("keeps its variables, and gives the last expression's value", func() {
		first := gateway.Post(path+"/execute", object{"code": "x = int(input())", "stdin": "21"})
		Expect([]any{first.Field("value"), first.Field("state_lost"), first.Field("cleanup_success")}).To(Equal([]any{nil, false, nil}))
		container = first.Field("container")

		events := gateway.Stream(path+"/execute", object{"code": "print('hi'); x * 2"}).Rest()
		Expect(order("/v1/sessions/{id}/execute", events)).To(Equal([]string{"stdout", "exit", "result"}))
		Expect(events[len(events)-1].Field("value")).To(Equal("42"))
	})

	It("gives what a cell displayed, and its exception, past truncated output", func() {
		answer := gateway.Post(path+"/execute", object{"code": "display(x)\nprint('.' * 10**5)\n{}[x]", "truncate_output": true})
		Expect(answer.Field("outputs")).To(Equal([]any{map[string]any{"main": false, "data": map[string]any{"text/plain": "21"}}}))
		Expect(answer.Field("exception")).To(Equal(map[string]any{"name": "KeyError", "message": "21", "traceback": answer.Field("stderr")}))
		Expect([]any{answer.Field("status"), answer.Field("output_limited")}).To(Equal([]any{"error", true}))
	})

	It("refuses by name what only a single run takes", func() {
		Expect(gateway.Post(path+"/execute", object{"code": "x", "args": []string{"a"}})).To(refuse(400, "invalid_request", "args: "))
	})

	It("does not exist for another key, whatever name that key claims", func() {
		other := gateway.As(harness.OtherKey).WithHeader("Brz-Caller", "spec")
		Expect(other.Post(path+"/execute", object{"code": "x"})).To(refuse(404, "not_found", "session"))
		Expect(other.Do(http.MethodDelete, path, nil)).To(refuse(404, "not_found", "session"))
	})

	It("belongs, on the worker, to the caller that the gateway names", func() {
		Expect(worker.Post(path+"/execute", object{"code": "x"})).To(refuse(404, "not_found"))
		Expect(worker.WithHeader("Brz-Caller", "spec").Post(path+"/execute", object{"code": "x"}).Field("value")).To(Equal("21"))
	})

	It("cannot be made to stand for another of the worker's routes", func() {
		Expect(gateway.Post("/v1/sessions/%2E%2E/execute", object{"code": "1"})).To(refuse(404, "not_found"))
	})

	It("is closed with a checked removal, and is then gone", func() {
		Expect(worker.Containers()).To(ContainElement(container))
		Expect(gateway.Do(http.MethodDelete, path, nil).Field("cleanup_success")).To(BeTrue())
		Expect(worker.Containers()).NotTo(ContainElement(container))
		Expect(gateway.Post(path+"/execute", object{"code": "x"})).To(refuse(404, "not_found"))
		Expect(gateway.Logs() + worker.Logs()).NotTo(ContainSubstring(path))
	})
})
