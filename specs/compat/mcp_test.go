package compat_test

import (
	"github.com/modelcontextprotocol/go-sdk/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// A laptop may be upgraded before its gateway.
var _ = forEachRelease("Today's brz mcp uses a server of the release", func(r release) {
	It("for runs and sessions, without the fields that it does not know", func(ctx SpecContext) {
		harness.RequireImage("brz-default")
		address := harness.FreeAddress()
		server := harness.StartServer(
			harness.Program(r.binary(), "serve").Env("BRZ_LISTEN="+address, "BRZ_API_KEYS=spec:"+harness.Key, "BRZ_POOL=0", "BRZ_PROFILES=default"),
			harness.Client{URL: "http://" + address, Key: harness.Key})
		session, err := mcp.NewClient(&mcp.Implementation{Name: "spec"}, nil).
			Connect(ctx, &mcp.CommandTransport{Command: harness.Brz("mcp").Env(server.Env()...).Cmd()}, nil)
		Expect(err).NotTo(HaveOccurred())
		defer session.Close()
		for _, arguments := range []object{
			{"code": "print(42)"},
			{"code": "x = 42; print(x)", "session": "s"},
			{"code": "print(x)", "session": "s", "profile": "default"},
		} {
			Expect(session.CallTool(ctx, &mcp.CallToolParams{Name: "run_python", Arguments: arguments})).
				To(HaveField("Content", HaveExactElements(HaveField("Text", HavePrefix("42\n")))))
		}
	})
})
