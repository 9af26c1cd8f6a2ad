package batches

import (
	"crypto/sha256"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// expected stands for a run's expected output, which may be large and is needed until the run has ended.
// Two texts have the same one if [sandbox.Result.Passes] takes one for the other.
type expected [sha256.Size]byte

func expect(text string) expected {
	hash, newline := sha256.New(), []byte("\n")
	for line := range sandbox.CompareLines.Parts(text) {
		hash.Write(wire.Bytes(line))
		hash.Write(newline)
	}
	return expected(hash.Sum(nil))
}

// expectations has nil for a run with no expected output.
func expectations(runs []api.BatchRun) []*expected {
	all := make([]*expected, len(runs))
	for i, run := range runs {
		if run.ExpectedStdout != nil {
			all[i] = new(expect(*run.ExpectedStdout))
		}
	}
	return all
}

// judge is [api.NewBatchResult].
func (e *expected) judge(outcome sandbox.Outcome) api.BatchResult {
	result := api.NewBatchResult(outcome, nil)
	if e != nil && outcome.Err == nil {
		result.Passed = new(outcome.Status == sandbox.StatusOK && expect(outcome.Stdout) == *e)
	}
	return result
}
