package httpio_test

import (
	"net/http"
	"net/http/httptest"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/internal/httpio"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

var _ = Describe("A key's uploads over HTTP/2", func() {
	// underWay counts how many requests, up to a key's default limit, are admitted while none ends.
	underWay := func(size int, read bool) (count int) {
		bounds := httpio.Bounds{Budget: budget.New(budget.Config{Wait: wire.GatewayBodyWait})}
		body := strings.Repeat(" ", size) + "{}"
		for ; count < 512; count++ {
			r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
			r.ProtoMajor = 2
			ctx, w, state := httpio.Begin(httptest.NewRecorder(), r)
			DeferCleanup(state.End)
			r, err := bounds.Admit(r.WithContext(ctx), "key")
			if err != nil {
				break
			}
			if read {
				Expect(httpio.ReadJSON(w, r, &struct{}{})).To(Succeed())
			}
		}
		return count
	}

	It("may be as many as over HTTP/1 once they are read", func() {
		Expect(underWay(100<<10, true)).To(Equal(512))
	})

	It("count until then for what the connection may have taken in", func() {
		Expect(underWay(256<<10, false)).To(BeNumerically("~", 128<<10/(128+256), 1))
		Expect(underWay(2<<20, false)).To(Equal(128 << 10 / (128 + 1024)))
	})
})
