package web_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

const pollInterval = 30 * time.Millisecond

// tab is one browser tab, used as a person would: by real clicks and keys, reading only what is visible.
// An exception or a breach of the content policy in it fails the spec.
type tab struct {
	ctx      context.Context
	mu       sync.Mutex
	faults   []string
	requests []string
	loads    atomic.Int32
}

func open(url string) *tab {
	GinkgoHelper()
	t := &tab{}
	var closeTab context.CancelFunc
	t.ctx, closeTab = chromedp.NewContext(chromium, chromedp.WithListener(t.hear))
	DeferCleanup(func() {
		if CurrentSpecReport().Failed() {
			AddReportEntry("the page", t.text("body"))
		}
		closeTab()
		t.mu.Lock()
		defer t.mu.Unlock()
		Expect(t.faults).To(BeEmpty())
	})
	Expect(chromedp.Do(t.ctx)).To(Succeed())
	Expect(chromedp.Call(t.ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})).
		Error().NotTo(HaveOccurred())
	t.look(desktop, "light")
	t.do(chromedp.Navigate(url))
	return t
}

// signedIn opens the link that `brz serve` prints.
func signedIn(server *harness.Server) *tab {
	GinkgoHelper()
	t := open(server.URL + "/#key=" + harness.Key)
	t.sees("#about", "Runtime")
	return t
}

func (t *tab) reload() {
	GinkgoHelper()
	t.do(chromedp.Reload())
	t.sees("#about", "Runtime")
}

// untilLoaded does what makes the page load anew, and waits for that.
func (t *tab) untilLoaded(act func()) {
	GinkgoHelper()
	before := t.loads.Load()
	act()
	Eventually(t.loads.Load).Should(BeNumerically(">", before))
}

func (t *tab) signOut() {
	GinkgoHelper()
	t.untilLoaded(func() { t.click("Sign out") })
	t.sees("dialog", "Sign in")
}

// stored returns all that the page has in IndexedDB, for every tab, as JSON.
func (t *tab) stored() string {
	GinkgoHelper()
	return eval[string](t, `(async () => {
		const result = (request) => new Promise((resolve) => { request.onsuccess = () => resolve(request.result) });
		const db = await result(indexedDB.open("brz"));
		const records = await Promise.all([...db.objectStoreNames].map((name) => result(db.transaction(name).objectStore(name).getAll())));
		db.close();
		return JSON.stringify(records.flat());
	})()`)
}

func (t *tab) hear(event any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch event := event.(type) {
	case *runtime.EventExceptionThrown:
		t.faults = append(t.faults, event.ExceptionDetails.Exception.Description)
	case *page.EventLoadEventFired:
		t.loads.Add(1)
	case *log.EventEntryAdded:
		if event.Entry.Source == log.EntrySourceSecurity {
			t.faults = append(t.faults, event.Entry.Text)
		}
	case *network.EventRequestWillBeSent:
		if !strings.HasPrefix(event.Request.URL, "data:") {
			t.requests = append(t.requests, event.Request.URL)
		}
	}
}

func (t *tab) requested() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return append([]string(nil), t.requests...)
}

type screen struct{ width, height int64 }

var desktop, phone = screen{1280, 860}, screen{320, 640}

func (t *tab) look(size screen, scheme string) {
	GinkgoHelper()
	t.do(chromedp.EmulateViewport(size.width, size.height))
	Expect(chromedp.Call(t.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{
		{Name: "prefers-color-scheme", Value: scheme}, {Name: "prefers-reduced-motion", Value: "reduce"},
	}})).Error().NotTo(HaveOccurred())
}

func perform[T any](t *tab, action chromedp.Action[T]) T {
	GinkgoHelper()
	ctx, cancel := context.WithTimeout(t.ctx, harness.Patience)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	Expect(err).NotTo(HaveOccurred())
	return value
}

func (t *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	GinkgoHelper()
	perform(t, chromedp.Steps(steps...))
}

// eval returns a script's value. Each %s in it is an argument, as JSON; all(selector) lists the visible matches.
func eval[T any](t *tab, script string, args ...any) T {
	GinkgoHelper()
	encoded := make([]any, len(args))
	for i, arg := range args {
		text, err := json.Marshal(arg)
		Expect(err).NotTo(HaveOccurred())
		encoded[i] = text
	}
	const all = `const all = (selector) => [...document.querySelectorAll(selector)].filter((e) => e.checkVisibility());`
	return perform(t, chromedp.Evaluate[T]("{"+all+fmt.Sprintf(script, encoded...)+"}", chromedp.EvalAwaitPromise))
}

func (t *tab) texts(selector string) []string {
	GinkgoHelper()
	return eval[[]string](t, `all(%s).map((e) => e.localName === "textarea" ? e.value : e.innerText)`, selector)
}

func (t *tab) text(selector string) string {
	GinkgoHelper()
	return strings.Join(t.texts(selector), "\n")
}

// sees waits for the text.
func (t *tab) sees(selector, text string) {
	GinkgoHelper()
	Eventually(t.text).WithArguments(selector).Should(ContainSubstring(text))
}

// click waits for the last control whose label starts so, and clicks it.
// It looks only after a frame, in which the page shows what came before and so may move the control.
func (t *tab) click(label string) {
	GinkgoHelper()
	var at []float64
	Eventually(func() []float64 {
		at = eval[[]float64](t, `new Promise(requestAnimationFrame).then(() => {
			const control = all("button, summary, label").findLast((e) => (e.ariaLabel ?? e.innerText).startsWith(%s));
			control?.scrollIntoView({block: "nearest"});
			const box = control?.getBoundingClientRect();
			const at = box ? [box.x + box.width / 2, box.y + box.height / 2] : [];
			return box && control.contains(document.elementFromPoint(...at)) ? at : [];
		})`, label)
		return at
	}).ShouldNot(BeEmpty(), "no control %q can be clicked", label)
	t.do(chromedp.MouseClickXY(at[0], at[1]))
}

// press types keys. Unlike with chromedp.KeyEvent, and as on a keyboard, a key that the page takes types nothing.
func (t *tab) press(keys string, modifiers ...chromedp.Modifier) {
	GinkgoHelper()
	for _, char := range keys {
		key := kb.Keys[char]
		event := input.DispatchKeyEventParams{Key: key.Key, Code: key.Code, WindowsVirtualKeyCode: key.Windows}
		for _, modifier := range modifiers {
			event.Modifiers |= int64(modifier)
		}
		if key.Print && event.Modifiers&int64(chromedp.ModifierCtrl) == 0 {
			event.Text = key.Text
		}
		for _, event.Type = range []input.DispatchKeyEventType{"keyDown", "keyUp"} {
			Expect(chromedp.Call(t.ctx, input.DispatchKeyEvent, event)).Error().NotTo(HaveOccurred())
		}
	}
}

// paste replaces what a box holds.
func (t *tab) paste(selector, text string) {
	GinkgoHelper()
	Eventually(t.texts).WithArguments(selector).Should(HaveLen(1))
	eval[chromedp.Void](t, `const [box] = all(%s); box.focus(); box.select()`, selector)
	Expect(chromedp.Call(t.ctx, input.InsertText, input.InsertTextParams{Text: text})).Error().NotTo(HaveOccurred())
}

func (t *tab) ask(task string) {
	GinkgoHelper()
	t.paste("#task", task)
	t.press(kb.Enter)
}

func (t *tab) toEditor() {
	GinkgoHelper()
	t.sees("#run-tab", "Run")
	t.do(chromedp.Click(chromedp.CSS("#run-tab")))
}

func (t *tab) run(code string) {
	GinkgoHelper()
	t.toEditor()
	t.paste("#code", code)
	t.press(kb.Enter, chromedp.ModifierCtrl)
}

func (t *tab) choose(profile string) {
	GinkgoHelper()
	eval[chromedp.Void](t, `const [menu] = all("select"); menu.value = %s; menu.dispatchEvent(new Event("change"))`, profile)
}

func (t *tab) profile() string {
	GinkgoHelper()
	return eval[string](t, `all("select")[0].value`)
}

// finishes waits until that many runs in view have their result.
func (t *tab) finishes(runs int) {
	GinkgoHelper()
	Eventually(t.texts).WithArguments(".card[data-state=done]").Should(HaveLen(runs))
}

func (t *tab) attach(paths ...string) {
	GinkgoHelper()
	t.do(chromedp.SetUploadFiles(chromedp.CSS("[role=tabpanel]:not([hidden]) [type=file]"), paths))
	Eventually(t.text).WithArguments(".attached").ShouldNot(BeEmpty())
	Eventually(t.texts).WithArguments(".attached [aria-busy=true]").Should(BeEmpty())
}

// copies clicks a button and returns the clipboard.
func (t *tab) copies(label string) string {
	GinkgoHelper()
	t.click(label)
	t.sees("#announcer", "Copied")
	return eval[string](t, `navigator.clipboard.readText()`)
}

// snapshot saves the page at each size and in each colour scheme, in the folder that SPEC_SCREENSHOTS names.
func (t *tab) snapshot(name string) {
	GinkgoHelper()
	dir := os.Getenv("SPEC_SCREENSHOTS")
	if dir == "" {
		return
	}
	for _, size := range []screen{phone, desktop} {
		for _, scheme := range []string{"dark", "light"} {
			t.look(size, scheme)
			t.look(screen{size.width, eval[int64](t, `document.documentElement.scrollHeight`)}, scheme)
			eval[chromedp.Void](t, `for (const fade of document.getAnimations()) fade.finish()`)
			path := filepath.Join(dir, fmt.Sprintf("%s-%d-%s.png", name, size.width, scheme))
			Expect(os.WriteFile(path, perform(t, chromedp.CaptureScreenshot()), 0o644)).To(Succeed())
		}
	}
	t.look(desktop, "light")
}

// saved writes a file for a spec to attach.
func saved(name, content string) string {
	GinkgoHelper()
	path := filepath.Join(GinkgoT().TempDir(), name)
	Expect(os.WriteFile(path, []byte(content), 0o644)).To(Succeed())
	return path
}

// downloaded waits for a download and returns its content.
func downloaded(name string) string {
	GinkgoHelper()
	path := filepath.Join(downloads, name)
	Eventually(path).Should(BeARegularFile())
	DeferCleanup(os.Remove, path)
	content, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	return string(content)
}
