package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"sync"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

func (s session) ListFiles(ctx context.Context) ([]sandbox.FileInfo, error) {
	if !validID().MatchString(s.ID()) {
		return nil, sandbox.ErrNoSession
	}
	var answer api.FileList
	if err := s.client.do(ctx, call{route: wire.ListFiles, id: s.ID(), answer: &answer}); err != nil {
		return nil, err
	}
	var files []sandbox.FileInfo
	for _, file := range answer.Files {
		if err := sandbox.CheckFileName(file.Name); err != nil {
			return nil, s.client.malformed(err)
		}
		files = append(files, sandbox.FileInfo(file))
	}
	return files, nil
}

// PutFile is never repeated, since the content can be read only once.
func (s session) PutFile(ctx context.Context, name string, content io.Reader, size int64) error {
	body := &upload{content: content, size: size}
	answer, err := s.callFile(ctx, wire.PutFile, name, body)
	if err == nil {
		answer.discard()
	}
	return cmp.Or(body.end(), err)
}

func (s session) GetFile(ctx context.Context, name string) (io.ReadCloser, int64, error) {
	answer, err := s.callFile(ctx, wire.GetFile, name, nil)
	if err != nil {
		return nil, 0, err
	}
	if answer.response.ContentLength < 0 { // without it a file that broke off could pass for whole
		_ = answer.Close()
		return nil, 0, s.client.malformed(errors.New("a file without a Content-Length"))
	}
	return answer, answer.response.ContentLength, nil
}

func (s session) DeleteFile(ctx context.Context, name string) error {
	answer, err := s.callFile(ctx, wire.DeleteFile, name, nil)
	if err == nil {
		answer.discard()
	}
	return err
}

// callFile makes a request about one file, and returns its answer unread if that is a success.
func (s session) callFile(ctx context.Context, route wire.Route, name string, body *upload) (*rawAnswer, error) {
	name, err := sandbox.CleanFileName(name)
	if err != nil {
		return nil, err
	}
	if !validID().MatchString(s.ID()) {
		return nil, sandbox.ErrNoSession
	}
	c := s.client
	answer := &rawAnswer{client: c, ctx: ctx, reader: c.newAnswerReader(ctx)}
	request, err := c.newRequest(answer.reader.ctx, call{route: route.For(name), id: s.ID()})
	if err == nil && body != nil {
		err = body.attach(request, answer.reader)
	}
	if err != nil {
		answer.reader.close()
		return nil, err
	}
	if answer.response, err = c.transport.RoundTrip(request); err != nil { //nolint:bodyclose // the answer's Close does
		defer answer.reader.close()
		return nil, c.connectionError(ctx, answer.reader, err)
	}
	answer.reader.body = answer.response.Body
	if answer.response.StatusCode/100 != 2 {
		defer answer.Close()
		return nil, c.statusError(answer.response, answer.reader)
	}
	return answer, nil
}

// rawAnswer is an answer's body as it comes.
type rawAnswer struct {
	client   *Client
	ctx      context.Context
	reader   *answerReader
	response *http.Response
}

func (a *rawAnswer) Read(buffer []byte) (int, error) {
	n, err := a.reader.Read(buffer)
	if err != nil && err != io.EOF { //nolint:errorlint // as io.Reader has it
		err = a.client.connectionError(a.ctx, a.reader, err)
	}
	return n, err
}

func (a *rawAnswer) Close() error {
	defer a.reader.close()
	return a.response.Body.Close()
}

// discard reads a short answer to its end, which keeps the connection.
func (a *rawAnswer) discard() {
	_, _ = wire.ReadAll(a, 64<<10)
	_ = a.Close()
}

// upload is a request's body. The transport reads it in a goroutine of its own, even after a refusal has come.
type upload struct {
	content io.Reader
	size    int64 // negative if not known
	answer  *answerReader

	mu      sync.Mutex
	sent    int64
	ended   bool
	failure error // the content's own
}

func (u *upload) attach(request *http.Request, answer *answerReader) error {
	u.answer = answer
	request.Header.Set("Content-Type", wire.RawBytes)
	if u.size == 0 { // to net/http, a body with no length is one of unknown length
		_, err := io.Copy(io.Discard, u)
		return err
	}
	request.Body, request.ContentLength = io.NopCloser(u), max(u.size, -1)
	if answer.silence != nil { // a worker reads nothing until the session's turn comes, which would pass for a cut link
		request.Header.Set("Expect", "100-continue")
	}
	return nil
}

func (u *upload) Read(buffer []byte) (int, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.ended {
		return 0, fs.ErrClosed
	}
	if silence := u.answer.silence; silence != nil {
		silence.Stop()
		defer silence.Reset(wire.MaxSilence)
	}
	n, err := u.content.Read(buffer)
	if u.sent += int64(n); err == nil && u.sent == u.size { // the server stores the file at its last byte, so that must wait for the end
		_, err = io.ReadFull(u.content, make([]byte, 1))
	}
	switch whole := u.size < 0 || u.sent == u.size; {
	case err == io.EOF && whole, err == nil && (u.size < 0 || u.sent < u.size):
		return n, err
	case err == nil, err == io.EOF:
		err = &sandbox.InputError{Field: "body", Reason: fmt.Sprintf("does not have the %d bytes that were announced; send it again", u.size)}
	}
	u.failure = err
	return 0, err
}

// end waits for a Read under way, lets no other begin, and returns the content's error.
func (u *upload) end() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.ended = true
	return u.failure
}
