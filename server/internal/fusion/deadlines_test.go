package fusion_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/fusion"
)

// overloaded is a backend that is slow to describe itself, and never has a slot or else never ends a run.
type overloaded struct {
	api.Backend
	hangs bool
}

func (overloaded) Info(context.Context) (sandbox.Info, error) {
	time.Sleep(time.Second)
	return sandbox.Info{Profiles: []sandbox.ProfileInfo{{Profile: sandbox.Profiles()[0]}}}, nil
}

func (o overloaded) Run(ctx context.Context, program sandbox.Program) (sandbox.Result, error) {
	if o.hangs {
		<-ctx.Done()
		return sandbox.Result{}, context.Cause(ctx)
	}
	time.Sleep(program.MaxWait)
	return sandbox.Result{}, sandbox.ErrBusy
}

func TestOverloadIsA504BeforeVerlGivesUp(t *testing.T) {
	for _, test := range []struct {
		timeouts string
		hangs    bool
		seconds  float64
	}{
		{`"stdin": null`, false, 18},
		{`"compile_timeout": 2.5, "run_timeout": 3`, false, 10.5},
		{`"compile_timeout": -1`, false, 8},
		{`"compile_timeout": 1e300, "run_timeout": 1e300`, false, 60},
		{`"compile_timeout": 2, "run_timeout": 3`, true, 14},
		{`"compile_timeout": null`, true, 29},
	} {
		synctest.Test(t, func(t *testing.T) {
			g, began, answer := NewWithT(t), time.Now(), httptest.NewRecorder()
			body := strings.NewReader(`{"code": "pass", "language": "python", ` + test.timeouts + `}`)
			fusion.RunCode(overloaded{hangs: test.hangs}, "").ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/run_code", body))
			g.Expect(answer.Code).To(Equal(http.StatusGatewayTimeout), test.timeouts)
			g.Expect(time.Since(began).Seconds()).To(Equal(test.seconds), test.timeouts)
		})
	}
}
