package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"

	"github.com/blast-radius-zero/brz/sandbox"
)

// gate compares the deployed path to Docker, which is sudo and then `brz gate`, with the direct one.
func (b *bench) gate() {
	if _, err := exec.LookPath("sudo"); err != nil || runtime.GOOS != "linux" || os.Geteuid() != 0 {
		fmt.Println("\nThe gate is left out: it needs Linux, sudo, and a benchmark that runs as root.")
		return
	}
	folder, err := os.MkdirTemp(b.folder, "gate")
	b.check(err)
	gated := b.serveBy(b.command("unshare", "--mount", "--propagation", "private", "specs/bench/gated.sh", folder, b.brz), true)
	direct := b.serve(true)
	ways := []way{
		gated.way("brz, behind sudo and the gate", factorial(), sandbox.CleanupConfirmed),
		direct.way("brz, with direct access to Docker", factorial(), sandbox.CleanupConfirmed),
	}
	rates := b.inTurn(rateRounds, b.sustainedRate(ways[0]), b.sustainedRate(ways[1]))
	b.rateTable(fmt.Sprintf("The gate's cost, sustained, %d at once", direct.concurrency), []string{ways[0].name, ways[1].name}, rates)
	b.atLeast("Sustained rate behind the gate, over the direct one", ratio(rates[0], rates[1]), 0.85, 0.95)
}
