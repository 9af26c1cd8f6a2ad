// Package web_test drives the page in headless Chromium, against the real binary and engine.
package web_test

import (
	"context"
	"os"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

func TestWeb(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(harness.Patience)
	SetDefaultEventuallyPollingInterval(pollInterval)
	RunSpecs(t, "The page")
}

// What the specs share. One that breaks a server starts its own.
var (
	chromium  context.Context
	downloads string
	model     *harness.Model
	server    *harness.Server
)

var _ = BeforeSuite(func() {
	harness.RequireImage("brz-default")
	harness.RequireImage("brz-data")
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(harness.RequireProgram("chromium")),
		chromedp.DisableGPU,
		chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // as root it will not start otherwise
		chromedp.WSURLReadTimeout(harness.Patience),
	)
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	DeferCleanup(release)
	chromium, release = chromedp.NewContext(allocator)
	DeferCleanup(release)
	Expect(chromedp.Do(chromium)).To(Succeed())

	downloads = GinkgoT().TempDir()
	Expect(chromedp.CallBrowser(chromium, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: downloads,
	})).Error().NotTo(HaveOccurred())
	Expect(chromedp.CallBrowser(chromium, browser.SetPermission, browser.SetPermissionParams{
		Permission: &browser.PermissionDescriptor{Name: "clipboard-read"}, Setting: browser.PermissionSettingGranted,
	})).Error().NotTo(HaveOccurred())

	model = harness.NewModel()
	server = harness.Serve(model.Env()...)
})
