package daemon

import (
	"os"
	"runtime/debug"

	"github.com/blast-radius-zero/brz/server/internal/budget"
)

// heapTarget is where a gateway's collector works harder, rather than let garbage double the heap. It leaves
// room under 1 GiB for the program's code, and for large values that are made while a collection is under way.
const heapTarget = 640 << 20

// limitHeap leaves a GOMEMLIMIT alone. Otherwise it follows the settings that let a gateway hold more.
func (d Daemon) limitHeap() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(heapTarget + budget.Config{Bodies: int64(d.BodyBudget), Requests: int(d.KeyConcurrency)}.OverDefault())
	}
}

func (d Daemon) checkSpool() {
	if err := budget.CheckDisk(); err != nil {
		d.Log.Warn("large answers will wait for slow readers in memory; set TMPDIR to a folder on a disk", "error", err.Error())
	}
}
