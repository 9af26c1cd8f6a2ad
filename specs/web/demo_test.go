//go:build demo

package web_test

import (
	"bytes"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

const (
	mostBytes = 600 << 10
	demoTask  = "Import pandas and pyplot, then draw a bar chart of revenue by month."
	demoTable = "month,revenue\nJan,12400\nFeb,13900\nMar,17200\nApr,16100\nMay,21800\nJun,26500\n"
)

// The model, the container and the times on the page are real. Only the playback's pace is set here.
// A small model sometimes fails the task, and then the recording starts again.
var _ = It("is recorded for the README with a real model", Label("demo"), FlakeAttempts(3), func() {
	t := signedIn(harness.Serve(
		"BRZ_INFERENCE_URL="+harness.RequireVariable("SPEC_MODEL_URL"),
		"BRZ_MODEL="+harness.RequireVariable("SPEC_MODEL"),
		"BRZ_PROFILES=default,data", "BRZ_POOL=1", "BRZ_INFERENCE_TIMEOUT=10m",
	))
	t.look(screen{1120, 820}, "light")
	var reel film
	shoot := func(hold time.Duration) {
		frame, err := png.Decode(bytes.NewReader(perform(t, chromedp.CaptureScreenshot())))
		Expect(err).NotTo(HaveOccurred())
		reel.add(frame, hold)
	}

	shoot(1400 * time.Millisecond)
	t.attach(saved("sales.csv", demoTable))
	t.sees(".attached", "sales.csv")
	shoot(600 * time.Millisecond)
	for letters := range slices.Chunk([]rune(demoTask), 3) {
		t.press(string(letters))
		shoot(60 * time.Millisecond)
	}
	shoot(500 * time.Millisecond)
	t.press(kb.Enter)
	t.sees(".card h3", demoTask)

	var shown string
	Eventually(func() []string {
		if now := t.text(".card[data-state=working]"); now != "" && now != shown {
			shown = now
			hold := 90 * time.Millisecond
			if t.text(".verdict") != "Writing the code" {
				hold = 700 * time.Millisecond
			}
			shoot(hold)
		}
		return t.texts(".card:not([data-state=working])")
	}, "10m", "400ms").ShouldNot(BeEmpty())
	AddReportEntry("the run", t.text(".card"))
	Expect(t.text(".verdict")).To(Equal("Ran successfully"))
	Expect(t.texts(".preview img")).To(HaveLen(1))
	scrollTo := func(selector string) {
		eval[chromedp.Void](t, `all(%s)[0].querySelector("img")?.decode()`, selector)
		eval[chromedp.Void](t, `scrollBy(0, all(%s)[0].getBoundingClientRect().top - 60)`, selector)
	}
	scrollTo(".preview")
	shoot(3 * time.Second)

	t.click("What contained this run")
	scrollTo(".receipt")
	shoot(4 * time.Second)

	recording := reel.encode()
	for tries := 0; len(recording) > mostBytes && tries < 3; tries++ {
		reel.thin()
		recording = reel.encode()
	}
	Expect(len(recording)).To(BeNumerically("<=", mostBytes))
	Expect(os.WriteFile(filepath.Join(harness.Root(), "docs", "demo.gif"), recording, 0o644)).To(Succeed())
})
