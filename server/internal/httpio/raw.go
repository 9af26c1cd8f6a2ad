package httpio

import (
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// RawBody returns a body that is passed on as it comes, within the same bounds on slowness as
// any other. Their clock starts at the first read, which also answers Expect: 100-continue.
func RawBody(w http.ResponseWriter, r *http.Request) io.Reader {
	setReadDeadline(w, time.Time{})
	return &rawBody{w: w, r: r}
}

type rawBody struct {
	w     http.ResponseWriter
	r     *http.Request
	paced io.Reader
}

func (b *rawBody) Read(buffer []byte) (int, error) {
	if b.paced == nil {
		b.paced = paced(b.w, b.r)
	}
	n, err := b.paced.Read(buffer)
	setReadDeadline(b.w, time.Time{}) // in HTTP/2 it would also count the wait for whoever takes the bytes
	if err == io.EOF {
		StateOf(b.r.Context()).bodyRead = true
		return n, io.EOF
	}
	return n, unreadable(err)
}

// WriteRaw answers with so many bytes, which no browser will show as a page of this server's.
// If they break off, so does the answer, short of its Content-Length.
func WriteRaw(w http.ResponseWriter, content io.Reader, size int64) error {
	w.Header().Set("Content-Type", wire.RawBytes)
	w.Header().Set("Content-Disposition", "attachment")
	w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
	w.WriteHeader(http.StatusOK)
	return send(w, func(w io.Writer) error {
		_, err := io.Copy(w, content)
		return err
	})
}
