package http_test

import (
	"encoding/binary"
	"io"
	"strings"
	"unicode/utf16"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func asUTF16(text string, order binary.AppendByteOrder) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		encoded = order.AppendUint16(encoded, unit)
	}
	return string(encoded)
}

var _ = Describe("A request's body", func() {
	const clean = "{\n  \"code\": \"print('é😀')\"\n}\n"

	DescribeTable("gives the usual result when it is sent", func(body string) {
		answer := quick.WithHeader("Content-Type", "application/x-www-form-urlencoded").Post("/v1/execute", body)
		Expect(answer.Field("stdout")).To(Equal("é😀\n"))
	},
		Entry("with a byte order mark", "\uFEFF"+clean),
		Entry("with CRLF", strings.ReplaceAll(clean, "\n", "\r\n")),
		Entry("as PowerShell's UTF-16", asUTF16("\uFEFF"+clean, binary.LittleEndian)),
		Entry("as big-endian UTF-16", asUTF16("\uFEFF"+clean, binary.BigEndian)),
		Entry("as UTF-16 with no byte order mark", asUTF16(clean, binary.LittleEndian)),
		Entry("with a byte order mark and CRLF in the code", `{"code": "\ufeffif 1:\r\n  print('\u00e9\ud83d\ude00')\r\n"}`),
		Entry("with null for what is left out", `{"code": "print('é😀')", "stdin": null, "files": null, "env": null, "timeout_ms": null}`),
		Entry("with a whole number written as a float", `{"code": "print('é😀')", "timeout_ms": 9000.0}`),
	)

	DescribeTable("is refused, and the error names the field,", func(body string, words ...string) {
		Expect(quick.Post("/v1/execute", body)).To(refuse(400, "invalid_request", words...))
	},
		Entry("if it is empty", "", "code: "),
		Entry("if its code is null", `{"code": null}`, "code: "),
		Entry("if it is not an object", `null`, "body: ", "one JSON object"),
		Entry("if the shell's quotes came along", `'{"code": "1"}'`, "body: ", "quoting"),
		Entry("if it has an unknown field", `{"code": "1", "timeout": 5}`, "timeout: unknown field", "timeout_ms"),
		Entry("if it has a field in another case", `{"Code": "1"}`, "Code: unknown field"),
		Entry("if it has an unknown field in a nested object", `{"files": [{"name": "a"}, {"path": "b"}]}`, "files[1].path: unknown field"),
		Entry("if it has a field given twice", `{"code": "1", "code": "2"}`, "code: is given twice"),
		Entry("if it has a number for a string", `{"code": "1", "args": ["a", 1]}`, "args[1]: must be a string"),
		Entry("if it has a string for a number", `{"code": "1", "timeout_ms": "5"}`, "timeout_ms: must be a whole number"),
		Entry("if it has a string for a list", `{"code": "1", "args": "a b"}`, "args: must be a list"),
		Entry("if it has a null in a list", `{"code": "1", "args": [null]}`, "args[0]: must not be null"),
		Entry("if it has a null variable", `{"code": "1", "env": {"A": null}}`, "env.A: must not be null"),
		Entry("if it has a null content", `{"code": "1", "files": [{"name": "a", "content": null}]}`, "files[0].content: must not be null"),
		Entry("if it has a fraction for a whole number", `{"code": "1", "timeout_ms": 1.5}`, "timeout_ms: must be a whole number"),
		Entry("if it has a huge number", `{"code": "1", "timeout_ms": 1e999}`, "timeout_ms: "),
		Entry("if it has a timeout that would overflow", `{"code": "1", "timeout_ms": 18446744073710}`, "timeout_ms: ", "10000"),
		Entry("if it has a timeout of 0", `{"code": "1", "timeout_ms": 0}`, "timeout_ms: must be 1 or more"),
		Entry("if it has a timeout above the profile's", `{"code": "1", "timeout_ms": 10001}`, "timeout_ms: ", "10000"),
		Entry("if it has too long a wait", `{"code": "1", "max_wait_ms": 60001}`, "max_wait_ms: ", "60000"),
		Entry("if it is in Windows-1252", "{\n\"code\": \"print('\xe9')\"}", "code: is not valid UTF-8 on line 2"),
		Entry("if it has half a surrogate pair", `{"code": "\ud83d"}`, "code: ", "surrogate"),
		Entry("if it is in damaged UTF-16", asUTF16("\uFEFF"+clean, binary.LittleEndian)+"x", "body: ", "UTF-16"),
		Entry("if it is compressed", "\x1f\x8b\x08\x00", "body: is compressed"),
		Entry("if it has a raw line break in a string", "{\"code\": \"a\nb\"}", "code: is not valid JSON on line 1"),
		Entry("if it has NaN", `{"code": "1", "timeout_ms": NaN}`, "timeout_ms: is not valid JSON on line 1"),
		Entry("if it has a trailing comma", "{\n\"code\": \"1\",\n}", "not valid JSON on line 2", "','"),
		Entry("if it is cut short", `{"code": "1"`, "ends too early"),
		Entry("if it has more text after the object", `{"code": "1"} {"code": "2"}`, "body: has more after"),
		Entry("if it is nested too deeply", `{"env": `+strings.Repeat("[", 1_000_000), "env", "nested"),
		Entry("if it has bad base64", `{"code": "1", "files": [{"name": "a", "content": "data:,x", "encoding": "base64"}]}`, "files[0].content: is not base64"),
		Entry("if it has a file in an unknown encoding", `{"code": "1", "files": [{"name": "a", "encoding": "hex"}]}`, "files[0].encoding: "),
		Entry("if it has both stdin and stdin_base64", `{"code": "1", "stdin": "a", "stdin_base64": "YQ=="}`, "stdin_base64: "),
		Entry("if it has a file name that leads out of the working folder", `{"code": "1", "files": [{"name": "../a"}]}`, "files: ", "../a"),
		Entry("if it has an unknown profile", `{"code": "1", "profile": "big"}`, "profile: ", "default, judge"),
	)

	DescribeTable("is refused as too large if it has", func(path string, body func() any, field string) {
		Expect(quick.Post(path, body())).To(refuse(413, "too_large", field+": "))
	},
		Entry("over 1 MiB of code", "/v1/execute", func() any { return object{"code": strings.Repeat("#", 1<<20+1)} }, "code"),
		Entry("a task over 32 KiB", "/v1/ask", func() any { return object{"prompt": strings.Repeat("a", 32<<10+1)} }, "prompt"),
		Entry("over 1,000 files", "/v1/execute", func() any { return `{"code": "1", "files": [{}` + strings.Repeat(`,{}`, 1000) + `]}` }, "files"),
		Entry("over 1,000 runs", "/v1/batch", func() any { return `{"runs": [{}` + strings.Repeat(`,{}`, 1000) + `]}` }, "runs"),
		Entry("a million tiny entries", "/v1/batch", func() any { return `{"runs": [{}` + strings.Repeat(`,{}`, 1_000_000) + `]}` }, "runs"),
		Entry("48 MiB, even from a sender that reads nothing until it has sent all", "/v1/execute", func() any { return make([]byte, 48<<20) }, "body"),
		Entry("48 MiB in chunks", "/v1/execute", func() any { return io.MultiReader(strings.NewReader(strings.Repeat(" ", 48<<20))) }, "body"),
	)

	It("is refused by its stated length, before any of it is sent", func() {
		Expect(answerOn(rawPost(quick, "/v1/execute", 1<<40, ""))).To(refuse(413, "too_large", "body: "))
		Expect(answerOn(rawPost(quick, "/mcp", 1<<40, ""))).To(refuse(413, "too_large", "body: "))
	})

	It("may come in chunks", func() {
		body := `{"code": "print(len(input()))", "stdin": "` + strings.Repeat("a", 200_000) + `"}`
		Expect(quick.Post("/v1/execute", io.MultiReader(strings.NewReader(body))).Field("stdout")).To(Equal("200000\n"))
	})
})
