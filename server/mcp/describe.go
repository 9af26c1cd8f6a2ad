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
	runName     = "run_python"
	infoWait    = 3 * time.Second
	listedFiles = 50
)

// describing makes the list of tools give the limits and packages that hold at the time.
func (t *tools) describing(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, request)
		if list, ok := result.(*sdk.ListToolsResult); ok && err == nil {
			files, _ := t.files() // a call reports the error
			for i, tool := range list.Tools {
				if tool.Name == runName {
					list.Tools[i] = runTool(t.offered(ctx), files)
				}
			}
		}
		return result, err
	}
}

func (t *tools) offered(ctx context.Context) (profiles []sandbox.Profile) {
	ctx, cancel := context.WithTimeout(ctx, infoWait)
	defer cancel()
	var info sandbox.Info
	backend, err := t.backend(ctx)
	if err == nil {
		info, err = backend.Info(ctx)
	}
	if err != nil {
		return t.profiles
	}
	for _, profile := range info.Profiles {
		profiles = append(profiles, profile.Profile)
	}
	return profiles
}

func argumentsOf[T any]() schema.Object {
	return schema.NewBuilder(nil).Of(reflect.TypeFor[T](), schema.Tool)
}

func runTool(profiles []sandbox.Profile, files []sandbox.File) *sdk.Tool {
	lines := []string{
		"Run Python 3 in a locked container, and get what it prints and the files that it writes in its current folder.",
		"There is no network, and nothing can be installed. Nothing is kept between calls unless you use a session.",
	}
	arguments := argumentsOf[runArguments]()
	var names []string
	for _, profile := range profiles {
		names, lines = append(names, profile.Name), append(lines, describeProfile(profile, len(names) == 0))
		arguments["properties"].(schema.Object)["profile"].(schema.Object)["enum"] = names
	}
	if len(files) > 0 {
		lines = append(lines, "The user's files are in the current folder: "+listFiles(files))
	}
	return &sdk.Tool{
		Name: runName, Title: "Run Python", Description: strings.Join(lines, "\n"),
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

func describeProfile(p sandbox.Profile, first bool) string {
	line := "Profile " + strconv.Quote(p.Name)
	if first {
		line += ", used if you name none"
	}
	line += ": " + strings.Join(append([]string{"the standard library"}, p.Packages...), ", ")
	line += fmt.Sprintf("; %g seconds, %s of memory, %g CPU, %d processes, %s of output, %s of files each way.",
		p.Timeout.Seconds(), sandbox.FormatSize(p.Memory), p.CPUs, p.Processes, sandbox.FormatSize(p.Output), sandbox.FormatSize(p.Files))
	if slices.Contains(p.Packages, "matplotlib") {
		line += " plt.show() returns the chart as an image."
	}
	return line
}

func listFiles(files []sandbox.File) string {
	var names []string
	for _, file := range files {
		names = append(names, fmt.Sprintf("%q (%d bytes)", file.Name, len(file.Content)))
	}
	return shortList(names)
}

func shortList(items []string) string {
	if more := len(items) - listedFiles; more > 0 {
		items = append(items[:listedFiles:listedFiles], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(items, ", ")
}
