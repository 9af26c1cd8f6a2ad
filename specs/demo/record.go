package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

const (
	task  = "Which month had the highest revenue? Draw a bar chart of revenue by month."
	table = "month,revenue\nJan,12400\nFeb,13900\nMar,17200\nApr,16100\nMay,21800\nJun,26500\n"
	best  = "Jun" // the right answer names it
)

var errBadTake = errors.New("the model did not give the right answer with one chart")

// camera drives one tab and films it. The first failure ends its context, and every later step does nothing.
type camera struct {
	ctx  context.Context
	fail context.CancelCauseFunc
	film
}

// record films one attempt at the task. The model, the container and the times on the page are real.
// Only the playback's pace is set here.
func record(ctx context.Context, link string) (*film, error) {
	folder, err := os.MkdirTemp("", "brz-demo-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	sales := filepath.Join(folder, "sales.csv")
	if err := os.WriteFile(sales, []byte(table), 0o644); err != nil {
		return nil, err
	}

	ctx, cancel := context.WithTimeout(ctx, 15*time.Minute)
	defer cancel()
	ctx, closeBrowser := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"),
		chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // as root it will not start otherwise
		chromedp.WSURLReadTimeout(2*time.Minute),
	)...)
	defer closeBrowser()
	ctx, closeTab := chromedp.NewContext(ctx)
	defer closeTab()
	c := &camera{}
	c.ctx, c.fail = context.WithCancelCause(ctx)
	defer c.fail(nil)

	c.open(link)
	defer signOut(ctx)
	c.ask(sales)
	c.follow()
	c.showResult()
	return &c.film, context.Cause(c.ctx)
}

// signOut closes the take's session, whose memory the next take needs. The server ends it anyway when it stops.
func signOut(tab context.Context) {
	tab, cancel := context.WithTimeout(tab, 30*time.Second)
	defer cancel()
	_ = chromedp.Do(tab, chromedp.Steps(chromedp.Click(chromedp.CSS("#sign-out")), chromedp.WaitVisible(chromedp.CSS("#sign-in"))))
}

func (c *camera) open(link string) {
	c.do(chromedp.EmulateViewport(1120, 900))
	_, err := chromedp.Call(c.ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	c.check(err)
	_, err = chromedp.Call(c.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{
		{Name: "prefers-color-scheme", Value: "light"}, {Name: "prefers-reduced-motion", Value: "reduce"},
	}})
	c.check(err)
	c.do(chromedp.Navigate(link))
	c.await("#about", "Runtime")
	c.shoot(1400 * time.Millisecond)
}

func (c *camera) ask(file string) {
	c.do(chromedp.SetUploadFiles(chromedp.CSS("[role=tabpanel]:not([hidden]) [type=file]"), []string{file}))
	c.await(".attached", "sales.csv")
	c.shoot(600 * time.Millisecond)
	for letters := range slices.Chunk([]rune(task), 3) {
		c.do(chromedp.KeyEvent(string(letters)))
		c.shoot(60 * time.Millisecond)
	}
	c.shoot(500 * time.Millisecond)
	_, err := chromedp.Call(c.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "Enter"})
	c.check(err)
	c.await(".card h3", task)
}

// follow takes a frame whenever the run's card changes, until the run ends.
func (c *camera) follow() {
	for shown := ""; c.ctx.Err() == nil; time.Sleep(400 * time.Millisecond) {
		switch now := c.text(".card[data-state=working]"); {
		case now == "":
			return
		case now == shown:
		case c.text(".writing .source") != "":
			shown = now
			c.shoot(90 * time.Millisecond)
		default:
			shown = now
			c.shoot(700 * time.Millisecond)
		}
	}
}

// showResult films the answer with its chart, and then the steps and what contained them.
func (c *camera) showResult() {
	const charts = `[...document.querySelectorAll(".answer img")].filter((e) => e.checkVisibility())`
	if !strings.Contains(c.text(".answer .markdown"), best) || c.text(".warning") != "" || c.eval(charts+".length") != "1" {
		c.fail(fmt.Errorf("%w:\n%s", errBadTake, c.text(".card")))
	}
	c.eval(charts + "[0].decode()")
	c.shoot(4 * time.Second)

	c.do(chromedp.Click(chromedp.CSS(".work > summary")))
	c.do(chromedp.Click(chromedp.CSS(".how > .slot > .containment > summary")))
	c.await(".containment", "No network")
	c.eval(`scrollBy(0, document.querySelector(".how").getBoundingClientRect().top - 76)`)
	c.shoot(4 * time.Second)
}

func (c *camera) check(err error) {
	if err != nil {
		c.fail(err)
	}
}

func (c *camera) do(action chromedp.Action[chromedp.Void]) { c.check(chromedp.Do(c.ctx, action)) }

// eval returns the value of a JavaScript expression as text.
func (c *camera) eval(expression string) string {
	value, err := chromedp.Run(c.ctx, chromedp.Evaluate[string]("Promise.resolve("+expression+").then(String)", chromedp.EvalAwaitPromise))
	c.check(err)
	return value
}

func (c *camera) text(selector string) string {
	return c.eval(fmt.Sprintf(`[...document.querySelectorAll(%q)].filter((e) => e.checkVisibility()).map((e) => e.innerText).join("\n")`, selector))
}

func (c *camera) await(selector, text string) {
	for deadline := time.Now().Add(time.Minute); c.ctx.Err() == nil && !strings.Contains(c.text(selector), text); time.Sleep(30 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.fail(fmt.Errorf("the page never showed %q in %s", text, selector))
		}
	}
}

// shoot adds a frame that stays for so long.
func (c *camera) shoot(hold time.Duration) {
	picture, err := chromedp.Run(c.ctx, chromedp.CaptureScreenshot())
	c.check(err)
	frame, err := png.Decode(bytes.NewReader(picture))
	if c.check(err); err == nil {
		c.add(frame, hold)
	}
}
