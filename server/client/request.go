package client

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// toBase64 is the encoding of a file whose content is still its bytes. [encode] writes it as base64.
const toBase64 = "\xff"

// newRun is [api.NewExecuteRequest] with no copy of the files' content. Only [encode] can write its request.
func newRun(program sandbox.Program) (api.ExecuteRequest, error) {
	files := program.Files
	program.Files = slices.Clone(files)
	for i := range files {
		program.Files[i].Content = nil
	}
	request, err := api.NewExecuteRequest(program)
	spare := wire.SpareBytes
	for i, file := range files {
		if request.Files[i].Content = wire.Text(file.Content); !wire.FitsAsText(request.Files[i].Content, &spare) {
			request.Files[i].Encoding = toBase64
		}
	}
	return request, err
}

var writeBase64 = json.MarshalToFunc(func(encoder *jsontext.Encoder, file *api.File) error {
	if file.Encoding != toBase64 {
		return errors.ErrUnsupported // the encoder writes it as usual
	}
	return json.MarshalEncode(encoder, struct {
		Name     string    `json:"name"`
		Content  wire.Part `json:"content"`
		Encoding string    `json:"encoding"`
	}{file.Name, wire.Base64(wire.Bytes(file.Content)), "base64"})
})

var requests = wire.NewWriter(writeBase64)

// encode writes a request to a spool, from which it can be sent more than once. Close that when the call has ended.
func encode(ctx context.Context, request any) (*budget.Spool, error) {
	spool := budget.Of(ctx).NewSpool()
	if err := requests.Write(spool, request); err != nil {
		spool.Close()
		return nil, err
	}
	return spool, nil
}

// encoded is a request that is JSON already, such as a [budget.Spool].
type encoded interface {
	Size() int64
	Reader() io.Reader
}

func setBody(request *http.Request, body encoded) {
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(body.Reader()), nil }
	request.Body, request.ContentLength = io.NopCloser(body.Reader()), body.Size()
}
