package image_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
)

var _ = It("An exit handler from an image's start-up hook runs, however the program ends", func(ctx context.Context) {
	const hook = `import atexit; atexit.register(lambda: print(len(__import__('sys').modules) > 9))`
	profile := ownProfile()
	derive(profile.Image, `FROM brz-default
RUN echo "`+hook+`" >$(python3 -c 'import site; print(site.getsitepackages()[0])')/hook.pth`)
	box, err := sandbox.New(ctx, sandbox.Config{Profiles: []sandbox.Profile{profile}, Pool: sandbox.None, Reuse: []string{""}})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(box.Close)
	for code, exitCode := range map[string]int{"pass": 0, "assert False": 1, "exit(3)": 3} {
		Expect(box.Run(ctx, sandbox.Program{Code: code})).To(And(HaveField("Stdout", "True\n"), HaveField("ExitCode", exitCode)), code)
	}
})
