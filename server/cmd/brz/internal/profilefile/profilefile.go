// Package profilefile reads the operator's TOML file of profiles. Each table is one:
//
//	[default]          # changes a shipped profile
//	timeout = "30s"
//
//	[big]              # defines another
//	base = "data"
//	memory = "4GiB"
package profilefile

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/sandbox/textfile"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/hostfiles"
)

// MaxBytes holds about a thousand profiles, so a larger file is the wrong one.
const MaxBytes = 256 << 10

// Load returns the shipped profiles as the file changes them, followed by the file's own in
// order of name. With an empty path it returns the shipped ones.
func Load(path string) ([]sandbox.Profile, error) {
	if path == "" {
		return sandbox.Profiles(), nil
	}
	text, err := hostfiles.ReadText(path, MaxBytes)
	if err != nil {
		return nil, err
	}
	profiles, err := Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return profiles, nil
}

// Parse is [Load] for a file's content.
func Parse(content []byte) ([]sandbox.Profile, error) {
	text, _ := textfile.Decode(content) // damage becomes U+FFFD, which TOML takes only in a comment or a string
	if !utf8.Valid(text) {
		return nil, errors.New("the text is not UTF-8; save the file as UTF-8")
	}
	// Text copied from a web page has no-break spaces, which no value here can hold.
	text = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ").Replace(string(text)))
	var tables map[string]any
	if err := toml.Unmarshal(text, &tables); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			return nil, fmt.Errorf(`line %d: %s; a line looks like [name] or memory = "256MiB", with straight quotes`,
				line, strings.TrimPrefix(err.Error(), "toml: "))
		}
		return nil, err
	}

	profiles := sandbox.Profiles()
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		profile, key, err := define(name, tables[name])
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", lineOf(text, name, key), err)
		}
		if i := slices.IndexFunc(profiles, func(p sandbox.Profile) bool { return p.Name == name }); i >= 0 {
			profiles[i] = profile
		} else {
			profiles = append(profiles, profile)
		}
	}
	return profiles, nil
}

// define makes a profile of a table. With an error it returns the key at fault, if there is one.
func define(name string, value any) (sandbox.Profile, string, error) {
	table, ok := value.(map[string]any)
	if !ok {
		return sandbox.Profile{}, "", fmt.Errorf("%q must be a profile's table, or stand under one such as [default]", name)
	}
	profile, err := sandbox.FindProfile(sandbox.Profiles(), name)
	if base, ok := table["base"]; ok {
		if profile, err = sandbox.FindProfile(sandbox.Profiles(), fmt.Sprint(base)); err != nil || base == "" {
			return profile, "base", errors.New("base must name a shipped profile: default, judge, data or contest")
		}
	} else if err != nil { // a new name
		profile = sandbox.Profiles()[0]
	}
	profile.Name = name

	fields := keys(&profile)
	for _, key := range slices.Sorted(maps.Keys(table)) {
		field, known := fields[key]
		if !known {
			return profile, key, fmt.Errorf("unknown key %q in [%s]; a profile's table, such as [default], takes: %s",
				key, name, strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
		}
		if form, ok := store(field, table[key]); !ok {
			return profile, key, fmt.Errorf("%s must be %s", key, form)
		}
	}
	if table["work"] == nil { // files are memory, so with less of that a full /work must still be an error and not a kill
		profile.WorkSize = min(profile.WorkSize, max(profile.Memory/2, 256<<20))
	}
	return profile, "", profile.Validate()
}

// lineOf finds where a valid document first names a key of a table, or with key "" the table.
func lineOf(text []byte, table, key string) int {
	var parser unstable.Parser
	var header []string
	found := 0
	for parser.Reset(text); parser.NextExpression(); {
		expression := parser.Expression()
		var path []string
		if expression.Kind == unstable.KeyValue {
			path = slices.Clone(header)
		}
		line := 0
		for parts := expression.Key(); parts.Next(); {
			path = append(path, string(parts.Node().Data))
			line = 1 + bytes.Count(text[:parts.Node().Raw.Offset], []byte("\n"))
		}
		if expression.Kind != unstable.KeyValue {
			header = path
		}
		switch {
		case path[0] != table:
		case key == "" || len(path) > 1 && path[1] == key:
			return line
		case found == 0:
			found = line
		}
	}
	return found
}
