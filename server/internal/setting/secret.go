package setting

import (
	"errors"
	"fmt"
	"strings"
)

const (
	minKey   = 16
	minToken = 32
)

// Token is the secret that a gateway shows to its worker.
type Token string

// Decode refuses a short token, and one that cannot travel in a header.
func (t *Token) Decode(text string) error {
	if !isSecret(text, minToken) {
		return errors.New("must have 32 or more ASCII characters and no space; `brz init` makes one")
	}
	*t = Token(text)
	return nil
}

// Keys maps the callers' names to their API keys.
type Keys map[string]string

// Decode reads name:key pairs, apart by commas or lines.
func (k *Keys) Decode(text string) error {
	keys, taken := Keys{}, map[string]bool{}
	for entry := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '\n' }) {
		if strings.TrimSpace(entry) == "" {
			continue
		}
		name, key, paired := strings.Cut(entry, ":")
		name, key = strings.TrimSpace(name), strings.TrimSpace(key)
		fault := ""
		switch {
		case !paired || name == "" || !isSecret(name, 1) || len(name) > 64:
			fault = "does not start with a name of up to 64 ASCII characters and a colon"
		case !isSecret(key, minKey):
			fault = "has a key that is too short, or that has a space"
		case keys[name] != "" || taken[key]:
			fault = "repeats a name or a key"
		}
		if fault != "" {
			return fmt.Errorf("%w: entry %d %s", errKeys, len(keys)+1, fault)
		}
		keys[name], taken[key] = key, true
	}
	if *k = keys; len(keys) == 0 {
		return errKeys
	}
	return nil
}

var errKeys = errors.New("must be name:key,name:key, each key of 16 or more ASCII characters")

func isSecret(text string, minLength int) bool {
	return len(text) >= minLength && !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}
