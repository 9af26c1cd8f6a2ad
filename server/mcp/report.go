package mcp

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
)

// What one result may take of a model's context.
const (
	maxStreamBytes   = 64 << 10
	maxTextFileBytes = 64 << 10
	maxAttachedBytes = 4 << 20
	maxAttached      = 10
)

func textResult(text string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
}

// report words a result for the model. A program that just printed gives just what it printed.
func (t *tools) report(result sandbox.Result, sessionNote string) *sdk.CallToolResult {
	var text strings.Builder
	section := func(holds bool, title, body string) {
		if !holds {
			return
		}
		if text.Len() > 0 && !strings.HasSuffix(text.String(), "\n") {
			text.WriteString("\n")
		}
		text.WriteString(title + body)
	}
	attached, notes := t.deliver(result.Files)
	var omitted []string
	for _, name := range result.FilesOmitted {
		omitted = append(omitted, strconv.Quote(name))
	}

	section(result.Stdout != "", "", clipped(result.Stdout))
	section(result.Stderr != "", "Standard error:\n", clipped(result.Stderr))
	section(result.Value != "", "Value: ", clipped(result.Value))
	section(result.Status != sandbox.StatusOK, "Failed ("+string(result.Status)+"): ", advice(result))
	section(result.Hint != "", "Hint: ", result.Hint)
	section(len(notes) > 0, "Files: ", shortList(notes))
	section(len(omitted) > 0, "Files left behind, over a limit or badly named: ", shortList(omitted))
	section(text.Len() == 0, "", "The program ran and printed nothing.")
	section(result.StateLost, "", "The interpreter restarted, so the session's variables are lost: define them again.")
	section(result.Cleanup == sandbox.CleanupFailed, "", "The container's removal is not confirmed, and is being retried.")
	section(sessionNote != "", "", sessionNote)

	report := textResult(text.String())
	report.Content, report.IsError = append(report.Content, attached...), result.Status != sandbox.StatusOK
	return report
}

func advice(result sandbox.Result) string {
	switch result.Status {
	case sandbox.StatusTimeout:
		return "it timed out. Do less in one call, or choose a profile with a longer time limit."
	case sandbox.StatusMemoryLimit:
		return "it was killed at the memory limit. Hold less at once, or choose a profile with more memory."
	case sandbox.StatusOutputLimit:
		return "it was stopped at the output limit. Print less, or write to a file."
	case sandbox.StatusKilled:
		return "the signal " + result.Signal + " ended it."
	default:
		return fmt.Sprintf("exit code %d.", result.ExitCode)
	}
}

func clipped(text string) string {
	if over := len(text) - maxStreamBytes; over > 0 {
		text = fmt.Sprintf("%s\n[%d bytes left out]\n%s", text[:maxStreamBytes/2], over, text[len(text)-maxStreamBytes/2:])
	}
	return strings.ToValidUTF8(text, "\ufffd")
}

// deliver saves the files or attaches them, and says of each what became of it. Images are always attached.
func (t *tools) deliver(files []sandbox.File) (attached []sdk.Content, notes []string) {
	room := maxAttachedBytes
	for _, file := range files {
		note := fmt.Sprintf("%d bytes", len(file.Content))
		saved := false
		if t.save != nil {
			path, err := t.save(file)
			if saved = err == nil; saved {
				note += ", saved as " + strconv.Quote(path)
			} else {
				note += ", not saved: " + err.Error()
			}
		}
		var content sdk.Content
		if len(file.Content) <= room && len(attached) < maxAttached {
			content = attachment(file, saved)
		}
		if content != nil {
			attached, room = append(attached, content), room-len(file.Content)
		} else if !saved && len(file.Content) > 0 {
			note += ", too much to attach"
		}
		notes = append(notes, fmt.Sprintf("%q (%s)", file.Name, note))
	}
	return attached, notes
}

func attachment(file sandbox.File, saved bool) sdk.Content {
	kind := http.DetectContentType(file.Content)
	if slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, kind) {
		return &sdk.ImageContent{Data: file.Content, MIMEType: kind}
	}
	if saved || len(file.Content) == 0 {
		return nil
	}
	encoded := api.NewResult(sandbox.Result{Files: []sandbox.File{file}}).Files[0]
	address := url.URL{Scheme: "brz", Path: "/work/" + file.Name}
	resource := &sdk.ResourceContents{URI: address.String(), MIMEType: encoded.MediaType}
	if encoded.Encoding == "utf8" && len(file.Content) <= maxTextFileBytes {
		resource.Text = encoded.Content
		return &sdk.EmbeddedResource{Resource: resource}
	}
	resource.Blob = file.Content
	return &sdk.EmbeddedResource{Resource: resource, Annotations: &sdk.Annotations{Audience: []sdk.Role{"user"}}}
}
