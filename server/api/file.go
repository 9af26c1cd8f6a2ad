package api

import (
	"encoding/base64"
	"fmt"
	"mime"
	"net/http"
	"path"
	"strings"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// File is a file under /work. An empty Encoding means "utf8".
type File struct {
	Name      string `json:"name" schema:"min=1" doc:"A relative path, such as data/a.csv."`
	Content   string `json:"content" schema:"optional,notnull" doc:"The file's text, or its bytes as base64."`
	Encoding  string `json:"encoding,omitzero" schema:"enum=utf8|base64,always"`
	Size      *Whole `json:"size,omitzero" schema:"always,ignored" doc:"Ignored in a request, so that a returned file can be sent again."`
	MediaType string `json:"media_type,omitzero" schema:"always,ignored" doc:"Ignored in a request."`
}

// NewFiles encodes text as utf8 and all else as base64.
func NewFiles(files []sandbox.File) []File {
	encoded, spare := make([]File, len(files)), wire.SpareBytes
	for i, file := range files {
		encoded[i] = File{Name: file.Name, Encoding: "utf8"}
		if wire.FitsAsText(wire.Text(file.Content), &spare) {
			encoded[i].Content = string(file.Content)
		} else {
			encoded[i].Content, encoded[i].Encoding = toBase64(file.Content), "base64"
		}
	}
	return encoded
}

// toBase64 makes one copy, where EncodeToString makes two.
func toBase64(content []byte) string { return wire.Text(base64.StdEncoding.AppendEncode(nil, content)) }

func parseFiles(files []File) ([]sandbox.File, error) {
	if len(files) > sandbox.MaxFiles+1 { // main.py does not count
		return nil, tooLarge("files", "there are %d, and the limit is %d; send an archive", len(files), sandbox.MaxFiles)
	}
	var parsed []sandbox.File
	for i, file := range files {
		content, err := file.bytes(fmt.Sprintf("files[%d]", i))
		if err != nil {
			return nil, err
		}
		parsed = append(parsed, sandbox.File{Name: file.Name, Content: content})
	}
	return parsed, nil
}

func (f File) bytes(field string) ([]byte, error) {
	switch f.Encoding {
	case "", "utf8", "utf-8":
		if (*int64)(f.Size) == wire.InPlace && f.Content != "" {
			return wire.Bytes(f.Content), nil
		}
		return []byte(f.Content), nil
	case "base64":
		return parseBase64(field+".content", f.Content)
	default:
		return nil, invalid(field+".encoding", `must be "utf8" or "base64", not %.40q`, f.Encoding)
	}
}

// parseBase64 accepts line breaks, missing padding and the URL alphabet.
func parseBase64(field, text string) ([]byte, error) {
	encoding := base64.RawStdEncoding
	if strings.Contains(text, "-") || strings.Contains(text, "_") {
		encoding = base64.RawURLEncoding
	}
	content, err := encoding.DecodeString(strings.TrimRight(text, "=\r\n"))
	if err != nil {
		return nil, invalid(field, "is not base64 (%v); send the bare encoding, with no data: prefix", err)
	}
	return content, nil
}

// commonMediaTypes are those that analysts' programs write, and that hosts' own tables lack or disagree on.
var commonMediaTypes = map[string]string{
	".csv": "text/csv", ".tsv": "text/tab-separated-values", ".md": "text/markdown", ".py": "text/x-python",
	".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}

// mediaType goes by the name, then by the content.
func mediaType(file sandbox.File) string {
	extension := strings.ToLower(path.Ext(file.Name))
	if common, ok := commonMediaTypes[extension]; ok {
		return common
	}
	found := mime.TypeByExtension(extension)
	if found == "" {
		found = http.DetectContentType(file.Content)
	}
	found, _, _ = strings.Cut(found, ";")
	return found
}
