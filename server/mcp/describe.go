package mcp

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/internal/schema"
)

const (
	runName  = "run_python"
	readName = "read_file"
	infoWait = 3 * time.Second
)

// describing makes the list of tools give the limits and packages that hold at the time.
func (t *tools) describing(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, request)
		if list, ok := result.(*sdk.ListToolsResult); ok && err == nil {
			_, _ = t.functions.get(ctx) // first, so that the backend has that long to connect
			profiles := t.offered(ctx)
			run := runTool(profiles, t.describeFiles(profiles))
			t.functions.describe(ctx, run)
			list.Tools[slices.IndexFunc(list.Tools, func(tool *sdk.Tool) bool { return tool.Name == runName })] = run
		}
		return result, err
	}
}

// offered lists the profiles, with the one first that a call gets if it names none.
func (t *tools) offered(ctx context.Context) (profiles []sandbox.Profile) {
	ctx, cancel := context.WithTimeout(ctx, infoWait)
	defer cancel()
	var info sandbox.Info
	backend, err := t.backend(ctx)
	if err == nil {
		info, err = backend.Info(ctx)
	}
	if err != nil {
		info = sandbox.Info{}
		profiles = slices.Clone(t.profiles)
	}
	for _, profile := range info.Profiles {
		profiles = append(profiles, profile.Profile)
	}
	if i := slices.IndexFunc(profiles, func(p sandbox.Profile) bool { return p.Name == t.profile }); i > 0 {
		profiles = slices.Concat(profiles[i:i+1], profiles[:i], profiles[i+1:])
	}
	return profiles
}

func argumentsOf[T any]() schema.Object {
	return schema.NewBuilder(nil).Of(reflect.TypeFor[T](), schema.Tool)
}

func runTool(profiles []sandbox.Profile, more []section) *sdk.Tool {
	lines := []string{
		"Run Python 3 in a locked container, and get what it prints and the files that it writes in its current folder.",
		"There is no network, and nothing can be installed. Nothing is kept between calls unless you use a session.",
		"Of more than " + sandbox.FormatSize(maxOutputBytes) + " of output you get the start and the end.",
	}
	arguments := argumentsOf[runArguments]()
	var names []string
	for _, profile := range profiles {
		names, lines = append(names, profile.Name), append(lines, describeProfile(profile, len(names) == 0))
		arguments["properties"].(schema.Object)["profile"].(schema.Object)["enum"] = names
	}
	return &sdk.Tool{
		Name: runName, Title: "Run Python", Description: join(append([]section{{"", strings.Join(lines, "\n")}}, more...)),
		Annotations: &sdk.ToolAnnotations{DestructiveHint: new(false), OpenWorldHint: new(false)},
		InputSchema: arguments,
	}
}

func closeTool() *sdk.Tool {
	return &sdk.Tool{
		Name: "close_session", Title: "Close a Python session",
		Description: "End a session of " + runName + " and remove its container, variables and files. An idle one ends by itself.",
		Annotations: &sdk.ToolAnnotations{OpenWorldHint: new(false)},
		InputSchema: argumentsOf[closeArguments](),
	}
}

func listTool() *sdk.Tool {
	return &sdk.Tool{
		Name: "list_sessions", Title: "List Python sessions",
		Description: "List the open sessions of " + runName + ", or the files in one.",
		Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)},
		InputSchema: argumentsOf[listArguments](),
	}
}

func readTool() *sdk.Tool {
	return &sdk.Tool{
		Name: readName, Title: "Read a file of a run or a session",
		Description: fmt.Sprintf("Read a file that %s made: an image, or %s of text at a time. To search or sum up a large one, use code.",
			runName, sandbox.FormatSize(maxOutputBytes)),
		Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)},
		InputSchema: argumentsOf[readArguments](),
	}
}

func fileTemplate() *sdk.ResourceTemplate {
	return &sdk.ResourceTemplate{
		Name: "file", Title: "A file of a run or a session", URITemplate: "brz://{session}/{+name}",
		Description: "A file that a result of " + runName + " named, or any file of a session.",
	}
}

func describeProfile(p sandbox.Profile, first bool) string {
	line := "Profile " + strconv.Quote(p.Name)
	if first {
		line += ", used if you name none"
	}
	line += ": " + strings.Join(append([]string{"the standard library"}, p.Packages...), ", ")
	line += fmt.Sprintf("; %g seconds, %s of memory, %g CPU, %d processes, %s of files each way.",
		p.Timeout.Seconds(), sandbox.FormatSize(p.Memory), p.CPUs, p.Processes, sandbox.FormatSize(p.Files))
	if slices.Contains(p.Packages, "matplotlib") {
		line += " plt.show() returns the chart as an image."
	}
	return line
}
