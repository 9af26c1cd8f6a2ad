package mcptools

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/hostfiles"
)

const (
	maxFileBytes = 16 << 20 // some apps keep much else in the same file
	example      = `{"mcpServers": {"NAME": {"command": "...", "args": [], "allow": ["TOOL"]}}}`
)

// entry is one server in the file. Apps add keys of their own, so unknown ones are ignored.
type entry struct {
	Allow []string

	Command string
	Args    []word
	Env     map[string]word
	EnvFile string
	Cwd     string

	URL, ServerURL, HTTPURL string // the second is Windsurf's, and the third Gemini CLI's
	Type, Transport         string
	Headers                 map[string]word
}

// word is a string, which people also write as a number or a boolean.
type word string

func (w *word) UnmarshalJSON(data []byte) error {
	if strings.ContainsRune(`"{[n`, rune(data[0])) {
		return json.Unmarshal(data, (*string)(w))
	}
	*w = word(data)
	return nil
}

// readFile returns the servers by name, as they are written.
func readFile(path string) (map[string]json.RawMessage, error) {
	text, err := hostfiles.ReadText(path, maxFileBytes)
	if err != nil {
		return nil, err
	}
	if text, err = hujson.Standardize(append(text, '\n')); err != nil { // editors allow comments and trailing commas
		return nil, fmt.Errorf("%s is not JSON: %s", path, strings.TrimPrefix(err.Error(), "hujson: "))
	}
	type list = map[string]json.RawMessage
	var file struct {
		MCPServers, Servers list // the second is VS Code's
		MCP                 struct{ Servers list }
	}
	if json.Unmarshal(text, &file) == nil {
		for _, servers := range []list{file.MCPServers, file.Servers, file.MCP.Servers} {
			if servers != nil {
				return servers, nil
			}
		}
	}
	return nil, fmt.Errorf("%s must have the form %s", path, example)
}

// parseEntry reads the rest only if the server will be started, so that nothing in any other can be an error.
func parseEntry(raw json.RawMessage, path string) (e entry, off bool, err error) {
	switches := struct {
		Allow             []string
		Disabled, Enabled bool
	}{Enabled: true}
	if raw[0] != '{' { // a comment, in JSON that can have none
		return e, true, nil
	}
	err = json.Unmarshal(raw, &switches)
	if off = switches.Disabled || !switches.Enabled; off || err == nil && len(switches.Allow) == 0 {
		return e, off, nil
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](cmp.Or(err, json.Unmarshal(raw, &e))); ok {
		return e, false, fmt.Errorf("%s cannot be a JSON %s; the form is %s", cmp.Or(strings.ToLower(wrong.Field), "it"), wrong.Value, example)
	}
	e.URL, e.Allow = cmp.Or(e.URL, e.ServerURL, e.HTTPURL), slices.Compact(slices.Sorted(slices.Values(e.Allow)))
	err = e.expand(path)
	return e, false, cmp.Or(err, e.check())
}

func (e *entry) check() error {
	address, err := url.Parse(e.URL)
	switch {
	case (e.Command == "") == (e.URL == ""):
		return errors.New("it needs either a command or a url")
	case e.EnvFile != "":
		return errors.New(`envFile is not read; write the variables under env, as "NAME": "${NAME}"`)
	case e.URL != "" && (err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == ""):
		return errors.New("its url must start with http:// or https://")
	}
	return nil
}

// placeholder matches ${NAME}, ${NAME:-default} and ${env:NAME}, and an editor's own, such as ${input:key}.
var placeholder = regexp.MustCompile(`\$\{(?:env:)?([\w:.-]+?)(:-[^}]*)?\}`)

// expand fills in placeholders, and a ~ at the start of a path.
func (e *entry) expand(path string) (err error) {
	home, _ := os.UserHomeDir()
	folder, _ := filepath.Abs(filepath.Dir(path))
	if name := filepath.Base(folder); name == ".vscode" || name == ".cursor" {
		folder = filepath.Dir(folder)
	}
	known := map[string]string{"userHome": home, "workspaceFolder": folder}
	fill := func(text string) string {
		if strings.HasPrefix(text, "~/") {
			text = home + text[1:]
		}
		return placeholder.ReplaceAllStringFunc(text, func(whole string) string {
			parts := placeholder.FindStringSubmatch(whole)
			value, set := os.LookupEnv(parts[1])
			if value = cmp.Or(known[parts[1]], value, strings.TrimPrefix(parts[2], ":-")); value == "" && !set && parts[2] == "" {
				err = fmt.Errorf("%s has no value; set it as a variable, named as in ${NAME}, or write the value in the file", whole)
			}
			return value
		})
	}
	e.Command, e.Cwd, e.URL = fill(e.Command), fill(e.Cwd), fill(e.URL)
	for i, arg := range e.Args {
		e.Args[i] = word(fill(string(arg)))
	}
	for _, words := range []map[string]word{e.Env, e.Headers} {
		for _, name := range slices.Sorted(maps.Keys(words)) {
			words[name] = word(fill(string(words[name])))
		}
	}
	return err
}
