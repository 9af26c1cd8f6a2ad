package setting

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/kelseyhightower/envconfig"

	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/hostfiles"
)

// Load reads the environment and then takes the secrets out of it, so that Docker's client
// inherits none. The forbidden names are taken out unread. No error or warning holds a value.
func Load(warn func(format string, args ...any), forbidden ...string) (*Settings, error) {
	for _, name := range forbidden {
		if os.Getenv(name) != "" || os.Getenv(name+"_FILE") != "" {
			warn("%s is set, but this server does not read it; take it off this machine", name)
		}
		unset(name, name+"_FILE")
	}

	var known []string
	for field := range reflect.TypeFor[Settings]().Fields() {
		name := field.Tag.Get("envconfig")
		known = append(known, name)
		value := os.Getenv(name)
		if field.Tag.Get("secret") != "" {
			known = append(known, name+"_FILE")
			defer unset(name, name+"_FILE")
			var err error
			if value, err = readSecret(name); err != nil {
				return nil, err
			}
		}
		// envconfig would take an empty value over the default, and keep the CR of a file saved on Windows.
		if value = strings.TrimSpace(value); value == "" {
			unset(name)
		} else if os.Setenv(name, value) != nil {
			return nil, fmt.Errorf("%s must be text", name)
		}
	}
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "BRZ_") && !slices.Contains(known, name) {
			warn("%s is not a setting, and is ignored; see docs/settings.md", name)
			unset(name) // it may be a secret under a mistyped name
		}
	}

	var s Settings
	err := envconfig.Process("", &s)
	if bad, ok := errors.AsType[*envconfig.ParseError](err); ok {
		return nil, fmt.Errorf("%s %w", bad.KeyName, bad.Err)
	}
	return &s, err
}

// readSecret returns the variable, or the text of the file that NAME_FILE names.
func readSecret(name string) (string, error) {
	value, path := os.Getenv(name), strings.TrimSpace(os.Getenv(name+"_FILE"))
	if path == "" {
		return value, nil
	}
	if strings.TrimSpace(value) != "" {
		return "", fmt.Errorf("%s and %[1]s_FILE are both set; keep one", name)
	}
	text, err := hostfiles.ReadSecret(path, 64<<10) // room for a thousand API keys
	if err == nil && strings.TrimSpace(string(text)) == "" {
		err = errors.New("it is empty")
	}
	if err != nil {
		return "", fmt.Errorf("%s_FILE must name a readable file that holds the secret: %w", name, err)
	}
	return string(text), nil
}

func unset(names ...string) {
	for _, name := range names {
		_ = os.Unsetenv(name) // cannot fail on Unix
	}
}
