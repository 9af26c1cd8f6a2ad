package agents_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	_ "image/jpeg"
	_ "image/png"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// sides returns the size of each image in a result.
func (r toolResult) sides() (sizes []image.Point) {
	GinkgoHelper()
	for _, content := range r.Content {
		if content.Type == "image" {
			config, format, err := image.DecodeConfig(bytes.NewReader(content.Data))
			Expect(err).NotTo(HaveOccurred())
			Expect(content.MimeType).To(Equal("image/" + format))
			sizes = append(sizes, image.Pt(config.Width, config.Height))
		}
	}
	return sizes
}

func jsonSize(value any) int {
	encoded, err := json.Marshal(value)
	Expect(err).NotTo(HaveOccurred())
	return len(encoded)
}

var _ = Describe("An MCP result", Ordered, ContinueOnFailure, func() {
	var gateway *harness.Server
	var client *mcpClient
	BeforeAll(func() {
		harness.RequireImage("brz-data")
		gateway = harness.Gateway(harness.Worker("BRZ_PROFILES=default,data").URL)
		client = connect(latest, nil, gateway.URL+"/mcp", harness.Key)
	})
	read := func(uri string, offset any) toolResult {
		return client.call("read_file", object{"uri": uri, "offset": offset})
	}

	DescribeTable("names a 3 MB table, which the app can download and the model can read, and no other key,", func(session string) {
		table := strings.Repeat("1234,é,5678\n", 250_000)
		result := client.run(object{"session": session, "code": `_ = open("my table #1.csv", "w").write("1234,é,5678\n" * 250_000)`})
		Expect(result).To(succeedWith(`"my table #1.csv" \(3250000 bytes, too much to attach`))
		Expect(jsonSize(result)).To(BeNumerically("<", 2000))
		uri := result.address()
		Expect(client.download(uri) == table).To(BeTrue())

		first := read(uri, 0).Text()
		page, note, _ := strings.Cut(first, "[")
		Expect(note).To(HaveSuffix(fmt.Sprintf("the next part at the offset %d]", len(page))))
		Expect(page).To(Equal(table[:24570]))
		Expect(read(uri, "3249987")).To(succeedWith("^1234,é,5678\n$"))
		Expect(read(uri, 4e6)).To(failWith("offset: must be from 0 to 3250000"))
		Expect(read(uri+"x", 0)).To(failWith("#1.csvx"))

		other := overHTTP(gateway.As(harness.OtherKey)).Post("/mcp", object{"jsonrpc": "2.0", "id": 1, "method": "resources/read", "params": object{"uri": uri}})
		Expect(other.Field("error.message")).To(MatchRegexp("are not here|no such session"))
	},
		Entry("after a single run", ""),
		Entry("in a session", "work"),
	)

	It("says so when a text is not UTF-8, and when a single run ends as a notebook's cell would", func() {
		client.run(object{"session": "work", "code": `open("old.csv", "wb").write("café".encode("cp1252"))`})
		Expect(read("brz://work/old.csv", 0)).To(succeedWith(`^caf\?\n.*not UTF-8`))
		Expect(client.run(object{"code": "6 * 7"})).To(succeedWith("printed nothing.\nOnly a session shows"))
		Expect(client.run(object{"command": "true"})).To(succeedWith("printed nothing.$"))
	})

	It("gives a file over 16 MiB in parts, and no binary file to the model", func() {
		uri := client.run(object{"profile": "data", "code": `open("b", "wb").write(bytes(16 << 20) + b"end")`}).address()
		Expect(client.download(uri)).To(ContainSubstring("?offset=16777216"))
		Expect(client.download(uri + "?offset=16777216")).To(Equal("end"))
		Expect(read(uri, 0)).To(failWith("not UTF-8 text or an image"))
	})

	It("stays small for a thousand files, and says where they are listed", func() {
		result := client.run(object{"code": `for i in range(1000): open(f"{i:03}.txt", "w").write("x" * 3000)`})
		Expect(jsonSize(result)).To(BeNumerically("<", 24<<10))
		list := regexp.MustCompile(`and \d+ more\n(?s:.*)lists the files at (\S+)`).FindStringSubmatch(result.Text())
		Expect(list).NotTo(BeNil(), result.Text())
		Expect(read(list[1], 0)).To(succeedWith(`"999.txt" \(3000 bytes\)\n$`))
		Expect(client.download(list[1] + "999.txt")).To(HaveLen(3000))
	})

	DescribeTable("has the start and the end of long output, and the program goes on,", func(session string) {
		result := client.run(object{"session": session, "code": "for i in range(30_000): print(i, 'é' * 9)\nopen('done', 'w').close()"})
		Expect(result).To(succeedWith(`(?s)^0 é+\n1 é.*bytes left out.*\n29999 é+\nThe output is too long.*"done"`))
		Expect(len(result.Text())).To(BeNumerically("~", 24<<10, 400))
	}, Entry("in a single run", ""), Entry("in a session", "work"))

	It("has no link for a client whose protocol lacks them", func() {
		Expect(rawCall(gateway.Client, `{"code": "open('b', 'w').write('x' * 99999)"}`)).To(And(succeedWith("at brz://"), HaveField("Content", HaveLen(1))))
	})

	It("shows a tall chart at 300 dpi within 2,000 pixels, and keeps the original", func() {
		result := client.run(object{"profile": "data", "code": "import matplotlib.pyplot as plt\nfig, ax = plt.subplots(figsize=(6, 30))\n" +
			"ax.barh(range(120), range(120))\nfig.savefig('ranking.png', dpi=300)"})
		Expect(result).To(succeedWith(`"ranking.png" \(\d+ bytes, shown at 360 by 1800 pixels`))
		Expect(result.sides()).To(HaveExactElements(image.Pt(360, 1800)))
		original, _, err := image.DecodeConfig(strings.NewReader(client.download(result.address())))
		Expect(err).NotTo(HaveOccurred())
		Expect(original.Height).To(Equal(9000))
		Expect(read(result.address(), 0).sides()).To(HaveExactElements(image.Pt(360, 1800)))
	})

	It("shows other kinds of image within 512 KiB in all, and only names one that is damaged or vast", func() {
		result := client.run(object{"profile": "data", "code": `
import os
from PIL import Image
Image.new("RGB", (4000, 20)).save("a.jpg", progressive=True)
Image.new("RGBA", (20, 4000)).save("b.webp", lossless=True)
Image.frombytes("RGB", (600, 600), os.urandom(1080000)).save("c.png")
Image.new("1", (20000, 20000)).save("vast.png")
open("cut.png", "wb").write(open("c.png", "rb").read(5000))`})
		Expect(result).To(succeedWith(`"cut.png" \(5000 bytes, not shown: it is not a valid image.*"vast.png" \(\d+ bytes, not shown: it has too many pixels`))
		Expect(result.sides()).To(HaveExactElements(image.Pt(2000, 10), image.Pt(10, 2000), image.Pt(600, 600)))
		Expect(jsonSize(result)).To(BeNumerically("<", 512<<10*4/3))
	})

	It("says how to change profile in a session, and following that works", func() {
		Expect(client.run(object{"session": "work", "code": "x = 1; import pandas"})).To(failWith(`profile "data".* also pass "new" as session`))
		Expect(client.run(object{"session": "work", "profile": "data", "code": "x = 2"})).To(failWith(`opened with "default".*Nothing ran. Pass "new" as session`))
		Expect(client.run(object{"session": "work", "profile": "default", "code": "x"})).To(succeedWith("^Value: 1"))
		id := client.run(object{"session": "new", "profile": "data", "code": "import numpy"}).session()
		Expect(client.run(object{"session": id, "code": "numpy.__name__"})).To(succeedWith("^Value: 'numpy'"))
		Expect(client.call("close_session", object{"session": id})).To(succeedWith("gone"))
	})

	It("has what a cell displays: text in its place, a figure once, and the source of what has no plain form", func() {
		result := client.run(object{"session": "new", "profile": "data", "code": `
from IPython.display import Markdown
import pandas as pd
display(pd.DataFrame({"item": ["bolt"]}), Markdown("**Total**"))
pd.Series([1, 2]).plot()`})
		Expect(result).To(succeedWith(`(?s)^ +item\n0 +bolt\n.*Displayed:\n\*\*Total\*\*\nValue: <Axes`))
		Expect(result.sides()).To(HaveLen(1))
		Expect(client.call("close_session", object{"session": result.session()})).To(succeedWith("gone"))
	})

	It("comes from a command too, with variables given as a list or as an object", func() {
		Expect(client.run(object{"command": "echo $A; exit 3", "env": []string{"A=x=y"}})).To(failWith("^x=y\n.*exit code 3"))
		Expect(client.run(object{"session": "shell", "code": "x = 1", "env": object{"A": 5, "B": "b"}})).To(succeedWith("session is new"))
		Expect(client.run(object{"session": "shell", "files": []object{{"name": "a b", "content": "put"}}})).To(succeedWith("Session"))
		Expect(client.run(object{"session": "shell", "command": "echo $A$B; cat 'a b'"})).To(succeedWith("^5b\nput\n"))
		Expect(client.run(object{"session": "shell", "command": "echo $A$B", "env": []string{"A=6"}})).To(succeedWith("^6b\n"))
		Expect(client.run(object{"code": "1", "env": "A"})).To(failWith("form NAME=value"))

		id := client.run(object{"session": "shell", "code": "assert x == 1"}).session()
		Expect(client.call("list_sessions", nil)).To(succeedWith(regexp.QuoteMeta(id) + `: profile "default", open for up to \d+ more minutes`))
		Expect(client.call("list_sessions", object{"session": "shell"})).To(succeedWith(`^"a b" \(3 bytes\)\n$`))
		Expect(read("brz://shell/a b", 0)).To(succeedWith("^put$"))
		Expect(client.call("close_session", object{"session": id})).To(succeedWith("gone"))
		Expect(read("brz://"+id+"/a b", 0)).To(failWith("no such session"))
	})

	DescribeTable("is the same when files arrives as", func(files any) {
		Expect(client.run(object{"code": "print(open('note.txt').read())", "files": files})).To(succeedWith("^kettle\n$"))
	},
		Entry("JSON text", `[{"name": "note.txt", "content": "kettle"}]`),
		Entry("one file", object{"name": "note.txt", "content": "kettle"}),
		Entry("a list of JSON texts, in a large message", []string{`{"name": "note.txt", "content": "kettle"}`, `{"name": "b", "content": "` + strings.Repeat("x", 99999) + `"}`}),
	)

	It("takes blank and null for an argument that is left out, and refuses other text", func() {
		Expect(client.run(object{"code": "print([1])", "files": "", "session": nil})).To(succeedWith(`^\[1\]\n$`))
		Expect(client.run(object{"code": "1", "files": "note.txt"})).To(failWith(`files\[0\]: must be an object`))
	})
})
