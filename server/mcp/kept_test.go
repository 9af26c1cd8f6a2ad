package mcp

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
)

// This is a plain test, since a fake clock needs a testing.T.
func TestKeptFilesEndAfterTenMinutesOr256Runs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, store := NewWithT(t), newKept(nil)
		var ids []string
		for range 257 {
			id, err := store.add(t.Context(), []sandbox.File{{Name: "a", Content: []byte("x")}})
			g.Expect(err).NotTo(HaveOccurred())
			ids = append(ids, id)
		}
		g.Expect(store.find(t.Context(), ids[0])).Error().To(MatchError(errNotKept))
		time.Sleep(10*time.Minute - time.Second)
		g.Expect(store.find(t.Context(), ids[1])).NotTo(BeNil())
		time.Sleep(2 * time.Second)
		g.Expect(store.find(t.Context(), ids[256])).Error().To(MatchError(errNotKept))
	})
}
