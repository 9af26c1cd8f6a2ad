package http_test

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// rawRequest sends a request's head, on a connection of its own.
func rawRequest(to harness.Client, method, path string, headers ...string) net.Conn {
	GinkgoHelper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(to.URL, "http://"))
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { _ = conn.Close() })
	Expect(conn.SetDeadline(time.Now().Add(harness.Patience))).To(Succeed())
	headers = append(headers, "Host: brz", "Authorization: Bearer "+to.Key)
	_, err = fmt.Fprintf(conn, "%s %s HTTP/1.1\r\n%s\r\n\r\n", method, path, strings.Join(headers, "\r\n"))
	Expect(err).NotTo(HaveOccurred())
	return conn
}

func openSession(via harness.Client, body object) (path string) {
	GinkgoHelper()
	path = "/v1/sessions/" + via.Post("/v1/sessions", body).Field("id").(string)
	DeferCleanup(func() { via.Do(http.MethodDelete, path, nil) })
	return path
}

var _ = Describe("A session over HTTP", Ordered, ContinueOnFailure, func() {
	var path, files string
	BeforeAll(func() {
		path = openSession(gateway.Client, object{"env": object{"NOTE": "é"}})
		files = path + "/files/"
	})
	BeforeEach(func() { gateway.Post(path+"/execute", object{"command": "rm -rf /work/*"}) })

	It("has its variables, runs a command, and is listed for its key alone", func() {
		Expect(gateway.Post(path+"/execute", object{"command": "echo $NOTE"}).Field("stdout")).To(Equal("é\n"))
		described := gateway.Get(path)
		Expect(described.Field("profile")).To(Equal("default"))
		Expect(gateway.Get("/v1/sessions").Field("sessions")).To(ContainElement(HaveKeyWithValue("id", described.Field("id"))))

		other := gateway.As(harness.OtherKey)
		Expect(string(other.Get("/v1/sessions").Body)).NotTo(ContainSubstring(described.Field("id").(string)))
		gateway.Do(http.MethodPut, files+"a", "mine")
		for _, answer := range []harness.Response{
			other.Get(path), other.Get(path + "/files"), other.Get(files + "a"),
			other.Do(http.MethodPut, files+"a", "x"), other.Do(http.MethodDelete, files+"a", nil),
		} {
			Expect(answer).To(refuse(404, "not_found", "session"))
		}
	})

	It("takes and gives raw bytes, which no browser shows as a page", func() {
		Expect(string(gateway.Get(path + "/files").Body)).To(MatchJSON(`{"files": []}`))
		Expect(string(gateway.Do(http.MethodPut, files+"d/a%20%25.html", "<script>\xff").Body)).To(MatchJSON(`{"name": "d/a %.html", "size": 9}`))
		got := gateway.Get(files + "%2Fmnt%2Fdata%2Fd%2Fa%20%25.html")
		Expect(string(got.Body)).To(Equal("<script>\xff"))
		Expect(got.Header).To(And(
			HaveKeyWithValue("Content-Type", []string{"application/octet-stream"}), HaveKeyWithValue("Content-Disposition", []string{"attachment"}),
		))
		Expect(gateway.Do(http.MethodDelete, files+"/home/user/d/a%20%25.html", nil).Status).To(Equal(http.StatusNoContent))
		Expect(gateway.Get(files + "d/a%20%25.html")).To(refuse(404, "not_found", "no such file"))
	})

	It("refuses a name that climbs, however it is written", func() {
		for _, name := range []string{"", "../execute", "%2e%2e/%2e%2e/tmp/a", "..%2Fa", "/etc/passwd", "%2Ftmp%2Fa", "a%00", "a%5Cb", "%ff"} {
			Expect(answerOn(rawRequest(gateway.Client, "PUT", files+name, "Content-Length: 0"))).To(refuse(400, "invalid_request", "name: "), name)
		}
	})

	It("refuses a body that is a form, a part or compressed", func() {
		for name, value := range map[string]string{"Content-Type": "multipart/form-data; boundary=a", "Content-Range": "bytes 0-0/2", "Content-Encoding": "gzip"} {
			Expect(gateway.WithHeader(name, value).Do(http.MethodPut, files+"a", "x")).To(refuse(400, "invalid_request", name, "bare bytes"))
		}
	})

	It("refuses a file that cannot fit before it asks for the body", func() {
		conn := rawRequest(gateway.Client, "PUT", files+"a", "Content-Length: 200000000", "Expect: 100-continue")
		Expect(answerOn(conn)).To(refuse(413, "too_large", "40 MiB"))
	})

	It("keeps the earlier file when the sender hangs up", func() {
		gateway.Do(http.MethodPut, files+"a", "earlier")
		for _, framing := range [][2]string{{"Content-Length: 3000000", ""}, {"Transfer-Encoding: chunked", "200000\r\n"}} {
			conn := rawRequest(gateway.Client, "PUT", files+"a", framing[0], "Expect: 100-continue")
			Expect(bufio.NewReader(conn).ReadString('\n')).To(ContainSubstring("100 Continue"))
			Expect(io.WriteString(conn, framing[1]+strings.Repeat("x", 0x200000)+"\r\n")).To(BeNumerically(">", 0))
			Expect(conn.Close()).To(Succeed())
			Expect(gateway.Post(path+"/execute", object{"command": "ls -A; cat a"}).Field("stdout")).To(Equal("a\nearlier"))
		}
	})

	It("has each transfer and command in the audit file and the metrics, without the file's name", func() {
		before := metric(gateway.Client, `brz_file_bytes_total{kind="get_file"}`)
		audited := gateway.WithHeader("X-Request-Id", "transfers")
		audited.Do(http.MethodPut, files+"private", "12345")
		audited.Get(files + "private")
		audited.Get(files + "missing")
		audited.Do(http.MethodDelete, files+"private", nil)
		audited.Post(path+"/execute", object{"command": "true"})
		sum := sha256.Sum256([]byte("true"))
		line := func(kind, field string, value any) OmegaMatcher {
			return And(HaveKeyWithValue("kind", kind), HaveKeyWithValue("key", "spec"), HaveKeyWithValue(field, value), Not(HaveKey("error")))
		}
		Expect(jsonLines(readFile(auditFile), "request_id", "transfers")).To(ConsistOf(
			line("put_file", "bytes", 5.0), line("get_file", "bytes", 5.0), line("delete_file", "bytes", 0.0),
			And(line("session", "code_sha256", hex.EncodeToString(sum[:])), HaveKeyWithValue("command", true)),
		))
		Expect(metric(gateway.Client, `brz_file_bytes_total{kind="get_file"}`)).To(Equal(before + 5))
		Expect(readFile(auditFile) + gateway.Logs() + worker.Logs()).NotTo(ContainSubstring("private"))
	})
})

var _ = Describe("A server with one slot, and little room for bodies", func() {
	It("serves another key while one key's upload and download stall, and then drops the upload", func() {
		front := harness.Gateway(harness.Worker("BRZ_CONCURRENCY=1", "BRZ_QUEUE=0", "BRZ_BODY_BUDGET=1MiB").URL, "BRZ_BODY_BUDGET=1MiB")
		sending, reading := openSession(front.Client, object{}), openSession(front.Client, object{})
		content := strings.Repeat("x", 35<<20)
		front.Do(http.MethodPut, reading+"/files/a", content)
		upload := rawRequest(front.Client, "PUT", sending+"/files/a", "Content-Length: 30000000", "Expect: 100-continue")
		Expect(io.ReadFull(upload, make([]byte, len("HTTP/1.1 100 Continue\r\n\r\n")))).To(BeNumerically(">", 0))
		Expect(rawRequest(front.Client, "GET", reading+"/files/a").Read(make([]byte, 1))).To(Equal(1))
		for _, path := range []string{sending, reading} {
			Expect(front.Post(path+"/execute", object{"code": "1", "max_wait_ms": 1})).To(refuse(429, "busy", "a file is on its way"))
		}

		other := front.As(harness.OtherKey)
		own := openSession(other, object{})
		By("having an upload wait for a call, longer than a gateway lets data wait for its worker")
		other.Stream(own+"/execute", object{"command": "echo; sleep 6.5"}).Until("stdout")
		Expect(other.Do(http.MethodPut, own+"/files/a", content).Status).To(Equal(http.StatusOK))
		Expect(other.Post(own+"/execute", object{"code": "len(input())", "stdin": content[:500_000], "max_wait_ms": 1}).Field("value")).To(Equal("500000"))

		Expect(answerOn(upload)).To(refuse(400, "invalid_request", "came too slowly"))
		Expect(front.Get(sending + "/files").Field("files")).To(BeEmpty())
	})
})

var highWaterMark = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

func peakMiB(server *harness.Server) float64 {
	GinkgoHelper()
	kibibytes, err := strconv.ParseFloat(highWaterMark.FindStringSubmatch(readFile(fmt.Sprintf("/proc/%d/status", server.Pid())))[1], 64)
	Expect(err).NotTo(HaveOccurred())
	return kibibytes / 1024
}

var _ = Describe("A CSV of 200 MB", func() {
	It("goes into a data session and comes out again, with neither gateway nor worker above 100 MiB", func(ctx SpecContext) {
		harness.RequireImage("brz-data")
		back := harness.Worker("BRZ_PROFILES=default,data")
		front := harness.Gateway(back.URL)
		session, err := goClient(front.Client).Open(ctx, "data")
		Expect(err).NotTo(HaveOccurred())

		var rows strings.Builder
		for i := range 25_000 { // a megabyte
			fmt.Fprintf(&rows, "%07d,2025-01-%02d,store-%04d,%d,%07.2f\n", i, 1+i%28, i%1000, i%2, float64(i)/100)
		}
		parts := []io.Reader{strings.NewReader("id,day,store,sold,price\n")}
		for range 200 {
			parts = append(parts, strings.NewReader(rows.String()))
		}
		sent, got := sha256.New(), sha256.New()
		files := sandbox.FilesOf(session)
		Expect(files.PutFile(ctx, "sales.csv", io.TeeReader(io.MultiReader(parts...), sent), -1)).To(Succeed())
		Expect(session.Run(ctx, sandbox.Program{Code: "import pandas\nint(pandas.read_csv('sales.csv').sold.sum())"})).To(And(
			HaveField("Value", "2500000"), HaveField("FilesOmitted", BeEmpty())))

		content, size, err := files.GetFile(ctx, "sales.csv")
		Expect(size, err).To(BeNumerically(">=", 200_000_000))
		Expect(io.Copy(got, content)).To(Equal(size))
		Expect(content.Close()).To(Succeed())
		Expect(got.Sum(nil)).To(Equal(sent.Sum(nil)))

		peaks := []float64{peakMiB(front), peakMiB(back)}
		AddReportEntry("the peaks of gateway and worker, in MiB", peaks)
		Expect(peaks).To(HaveEach(BeNumerically("<", 100)))
	})
})
