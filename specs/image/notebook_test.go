package image_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("An image with matplotlib, and with neither IPython nor brz's hooks,", func() {
	It("shows each figure once in a session", func(ctx context.Context) {
		harness.RequireImage("brz-data")
		profile := sandbox.Profiles()[2]
		profile.Image, profile.Preload = ownProfile().Image, nil
		derive(profile.Image, "FROM brz-data\nRUN cd /usr/local/lib/python3*/dist-packages && rm -r IPython brz-charts.pth")
		box, err := sandbox.New(ctx, sandbox.Config{Profiles: []sandbox.Profile{profile}, Pool: sandbox.None})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(box.Close)
		session, err := box.Open(ctx, "")
		Expect(err).NotTo(HaveOccurred())

		Expect(session.Run(ctx, sandbox.Program{Code: `%matplotlib inline
import matplotlib.pyplot as plt, PIL.Image
plt.plot([1]); plt.show()
display(PIL.Image.new("RGB", (4, 3)))
plt.plot([2]); plt.savefig("saved.png")
plt.figure(); plt.plot([3])
plt.gcf()`})).To(And(
			HaveField("Status", sandbox.StatusOK), HaveField("Stdout", ""),
			HaveField("Files", HaveExactElements(
				HaveField("Name", "figure-1.png"), HaveField("Name", "figure-2.png"), HaveField("Name", "figure-3.png"), HaveField("Name", "saved.png"))),
			HaveField("Outputs", And(HaveLen(4), HaveEach(HaveField("Data", HaveKey("image/png"))))),
		))
		Expect(session.Run(ctx, sandbox.Program{Code: "plt.get_fignums()"})).To(HaveField("Value", "[]"))
	})
})
