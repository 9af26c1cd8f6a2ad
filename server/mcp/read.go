package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/internal/wire"
	"github.com/blast-radius-zero/brz/server/mcp/internal/picture"
)

const (
	// maxResourceBytes is the most that one read of a resource returns.
	maxResourceBytes = 16 << 20
	// resourceTimes is how many times its size a resource counts for in the budget. The SDK copies it at each level.
	resourceTimes = 6
	// maxPictureFile is the largest file that read_file tries to show.
	maxPictureFile = 64 << 20
)

// folder is a session's /work, or the kept files of a run.
type folder interface {
	ListFiles(ctx context.Context) ([]sandbox.FileInfo, error)
	GetFile(ctx context.Context, name string) (content io.ReadCloser, size int64, err error)
}

// fileURI is the address of a file, or with no name of the list of files.
func fileURI(holder, name string) string {
	return (&url.URL{Scheme: "brz", Host: holder, Path: "/" + name}).String()
}

// fileAddress takes more than a URL parser does, since a model may write a name as it is.
var fileAddress = regexp.MustCompile(`^brz://([^/]+)/?(.*?)(?:\?offset=(\d{1,15}))?$`)

// opened is a file, or a list of files, from some offset on.
type opened struct {
	io.ReadCloser
	name         string
	offset, size int64
}

func (t *tools) open(ctx context.Context, uri string, offset int64) (file opened, err error) {
	parts := fileAddress.FindStringSubmatch(uri)
	if parts == nil {
		return file, errors.New("uri: must be an address that a result gave, or brz://SESSION/NAME for any file of a session")
	}
	if file.name, err = url.PathUnescape(parts[2]); err != nil {
		file.name = parts[2]
	}
	if file.offset = offset; offset == 0 && parts[3] != "" {
		file.offset, _ = strconv.ParseInt(parts[3], 10, 64) // the pattern has checked it
	}
	holder, err := t.folder(ctx, parts[1])
	if err != nil {
		return file, err
	}
	if file.name == "" {
		file.ReadCloser, file.size, err = openList(ctx, holder)
	} else {
		file.ReadCloser, file.size, err = holder.GetFile(ctx, file.name)
	}
	if errors.Is(err, sandbox.ErrNoFile) {
		return file, fmt.Errorf("there is no file %.100q; the address %s lists those that there are", file.name, fileURI(parts[1], ""))
	} else if err != nil {
		return file, err
	}
	if file.offset < 0 || file.offset > file.size {
		err = fmt.Errorf("offset: must be from 0 to %d, the file's size", file.size)
	} else {
		_, err = io.CopyN(io.Discard, file, file.offset)
	}
	if err != nil {
		_ = file.Close()
	}
	return file, err
}

func (t *tools) folder(ctx context.Context, holder string) (folder, error) {
	if keptID.MatchString(holder) {
		return t.kept.find(ctx, holder)
	}
	session, err := t.findSession(ctx, holder)
	return sandbox.FilesOf(session), err
}

func openList(ctx context.Context, holder folder) (io.ReadCloser, int64, error) {
	files, err := holder.ListFiles(ctx)
	list := budget.Of(ctx).NewSpool()
	for _, file := range files {
		fmt.Fprintf(list, "%q (%d bytes)\n", file.Name, file.Size)
	}
	return io.NopCloser(list.Reader()), list.Size(), err
}

// readAll returns the next bytes once the request has room for so many times their size.
func readAll(ctx context.Context, from io.Reader, size, times int64) ([]byte, error) {
	account := budget.Of(ctx)
	account.ReleaseAnswer()
	spool := account.NewSpool()
	defer spool.Close()
	if _, err := io.CopyN(spool, from, size); err != nil {
		return nil, fmt.Errorf("the file could not be read to its end: %w", err)
	}
	if err := account.HoldAnswer(ctx, times*size); err != nil {
		return nil, err
	}
	return spool.Bytes()
}

type readArguments struct {
	URI    string    `json:"uri" doc:"An address that a result gave, or brz://SESSION/NAME for any file of a session. With no NAME it lists the files."`
	Offset api.Whole `json:"offset,omitzero" doc:"The byte to start at."`
}

// readFile shows a model an image, or one page of a text.
func (t *tools) readFile(ctx context.Context, call *call) (*sdk.CallToolResult, error) {
	arguments, err := decode[readArguments](ctx, call)
	if err != nil {
		return nil, err
	}
	return t.show(ctx, arguments.URI, int64(arguments.Offset))
}

func (t *tools) show(ctx context.Context, uri string, offset int64) (*sdk.CallToolResult, error) {
	file, err := t.open(ctx, uri, offset)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader := bufio.NewReader(file)
	if start, _ := reader.Peek(512); file.offset == 0 && file.size <= maxPictureFile && picture.Is(start) {
		return showImage(ctx, reader, file.size)
	}
	page, err := readAll(ctx, reader, min(file.size-file.offset, maxOutputBytes), 1)
	switch {
	case err != nil:
		return nil, err
	case len(page) == 0:
		return textResult("There is nothing there."), nil
	case bytes.IndexByte(page, 0) >= 0:
		return nil, fmt.Errorf("the file's %d bytes are not UTF-8 text or an image; open it with code in a session, or have the user download it", file.size)
	}
	if file.offset+int64(len(page)) < file.size {
		page = wholeLines(page)
	}
	end := file.offset + int64(len(page))
	return textResult(join([]section{
		{"", strings.ToValidUTF8(string(page), "?")}, // no longer than it was
		when(!utf8.Valid(page), "[Each ? may stand for bytes that are not UTF-8; open the file with code, and name its encoding]"),
		when(end < file.size, fmt.Sprintf("[%d of %d bytes remain; %s gives the next part at the offset %d]", file.size-end, file.size, readName, end)),
	})), nil
}

// wholeLines ends a page after a line or, in a long one, before a character that may be incomplete.
func wholeLines(page []byte) []byte {
	end := bytes.LastIndexByte(page, '\n') + 1
	if end < len(page)/2 {
		for end = len(page) - 1; end > len(page)-utf8.UTFMax && !utf8.RuneStart(page[end]); {
			end--
		}
	}
	return page[:end]
}

func showImage(ctx context.Context, from io.Reader, size int64) (*sdk.CallToolResult, error) {
	content, err := readAll(ctx, from, size, 1)
	if err != nil {
		return nil, err
	}
	images := planImages(ctx, [][]byte{content})
	if err := fitImages(ctx, images); err != nil {
		return nil, err
	}
	result := textResult(fmt.Sprintf("An image of %d bytes%s.", size, images[0].note()))
	result.Content, result.IsError = append(result.Content, images[0].content()...), images[0].err != nil
	return result, nil
}

// readResource gives an app a file's exact bytes.
func (t *tools) readResource(ctx context.Context, request *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
	uri := request.Params.URI
	file, err := t.open(ctx, uri, 0)
	if err != nil {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: clipped(err.Error(), maxNoteBytes)}
	}
	defer file.Close()
	if file.size > maxResourceBytes && !strings.Contains(uri, "?offset=") {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf(
			"the file has %d bytes, and one read gives %d; read it in parts, with ?offset=0, ?offset=%[2]d and so on after the address", file.size, maxResourceBytes)}
	}
	content, err := readAll(ctx, file, min(file.size-file.offset, maxResourceBytes), resourceTimes)
	if err != nil {
		return nil, err
	}
	resource := &sdk.ResourceContents{URI: uri, MIMEType: mediaType(sandbox.File{Name: file.name, Content: content})}
	switch {
	case len(content) == 0:
		resource.Blob = []byte{}
	case fitsAsText(content):
		resource.Text = wire.Text(content)
	default:
		resource.Blob = content
	}
	return &sdk.ReadResourceResult{Contents: []*sdk.ResourceContents{resource}, Cacheable: sdk.Cacheable{CacheScope: "private"}}, nil
}

// fitsAsText reports whether the content is text whose JSON is no longer than its base64. The SDK escapes HTML too.
func fitsAsText(content []byte) bool {
	spare := budget.Small
	for _, char := range []string{"<", ">", "&"} {
		spare -= bytes.Count(content, []byte(char)) * len(`u003c`)
	}
	return wire.FitsAsText(wire.Text(content), &spare)
}
