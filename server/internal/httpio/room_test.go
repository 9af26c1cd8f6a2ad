package httpio_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/internal/httpio"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

var _ = It("A body in UTF-16 that took all the room leaves some to another key once it is decoded", func() {
	bounds := httpio.Bounds{Budget: budget.New(budget.Config{Bodies: 3 << 20, Wait: time.Millisecond})}
	read := func(key, body string) error {
		r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
		ctx, w, state := httpio.Begin(httptest.NewRecorder(), r)
		DeferCleanup(state.End)
		r, err := bounds.Admit(r.WithContext(ctx), key)
		Expect(err).NotTo(HaveOccurred())
		return httpio.ReadJSON(w, r, &struct{}{})
	}
	Expect(read("greedy", "{\x00}\x00"+strings.Repeat(" \x00", 1<<19))).To(Succeed())
	Expect(read("other", "{}"+strings.Repeat(" ", 1<<20))).To(Succeed())
})

var _ = It("A body past its route's own limit is refused before it takes any room", func() {
	bounds := httpio.Bounds{Budget: budget.New(budget.Config{}), Info: func(context.Context) (sandbox.Info, error) {
		return sandbox.Info{Profiles: []sandbox.ProfileInfo{{Profile: sandbox.Profile{Files: 64 << 20}}}}, nil
	}}
	r, answer := httptest.NewRequest(http.MethodPost, "/", strings.NewReader("{")), httptest.NewRecorder()
	r.ContentLength = wire.MaxMCPBytes + 1
	ctx, w, state := httpio.Begin(answer, r)
	defer state.End()
	r, err := bounds.Admit(r.WithContext(ctx), "key")
	Expect(err).NotTo(HaveOccurred())
	httpio.Buffered(wire.MaxMCPBytes, http.NotFoundHandler()).ServeHTTP(w, r)
	Expect(answer.Code).To(Equal(http.StatusRequestEntityTooLarge))
})
