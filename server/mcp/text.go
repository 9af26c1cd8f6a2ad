package mcp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// What one result may take of a model's context. With JSON's worst escapes the sum stays under 1 MiB,
// which is the most that Claude Desktop takes in a result, and the official Python client in an event.
const (
	maxTextBytes     = 32 << 10 // the first block
	maxAttachedBytes = 16 << 10 // files other than images, as text or base64, and links to files
	maxAttached      = 10
	maxImageBytes    = 512 << 10
	maxImages        = 10
)

// The parts of maxTextBytes.
const (
	maxOutputBytes = 24 << 10
	maxListBytes   = 4 << 10 // the list of files
	maxNoteBytes   = 1 << 10 // any other list, and the hint
	maxListed      = 50      // entries in a list
)

func textResult(text string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: clipped(text, maxTextBytes)}}}
}

// section is a part of a text that starts on a line of its own. One with no body is left out.
type section struct{ title, body string }

func when(holds bool, sentence string) section {
	if !holds {
		return section{}
	}
	return section{body: sentence}
}

func join(sections []section) string {
	var text strings.Builder
	for _, s := range sections {
		if s.body == "" {
			continue
		}
		if text.Len() > 0 && !strings.HasSuffix(text.String(), "\n") {
			text.WriteString("\n")
		}
		text.WriteString(s.title + s.body)
	}
	return text.String()
}

// fit shares the room among the sections, so that a flood in one does not push out a traceback in another.
func fit(sections []section, room int) (cut bool) {
	bodies := make([]*string, len(sections))
	for i := range sections {
		bodies[i] = &sections[i].body
		*bodies[i] = strings.ToValidUTF8(*bodies[i], "\ufffd")
	}
	slices.SortFunc(bodies, func(a, b *string) int { return cmp.Compare(len(*a), len(*b)) })
	for done, body := range bodies {
		share := room / (len(bodies) - done)
		cut = cut || len(*body) > share
		*body = clipped(*body, share)
		room -= len(*body)
	}
	return cut
}

// clipped returns valid text within the limit: its start and its end.
func clipped(text string, limit int) string {
	const gap, gapBytes = "\n[at least %d bytes left out]\n", 48 // the sandbox may have left out more
	if text = strings.ToValidUTF8(text, "\ufffd"); len(text) <= limit {
		return text
	}
	half := (limit - gapBytes) / 2
	return strings.ToValidUTF8(text[:half]+fmt.Sprintf(gap, len(text)-2*half)+text[len(text)-half:], "")
}

// shortList lists as many items as fit, and counts the rest together with more that it was not given.
func shortList(items []string, more, room int) (list string, unlisted int) {
	var listed []string
	for _, item := range items[:min(len(items), maxListed)] {
		if room -= len(item) + len(", "); room < 0 {
			break
		}
		listed = append(listed, item)
	}
	if unlisted = len(items) - len(listed) + more; unlisted > 0 {
		listed = append(listed, fmt.Sprintf("and %d more", unlisted))
	}
	return strings.Join(listed, ", "), unlisted
}
