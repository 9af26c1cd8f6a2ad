package setting

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/blast-radius-zero/brz/server/gateway"
	"github.com/blast-radius-zero/brz/server/worker"
)

// Token is the secret that a gateway shows to its worker.
type Token string

// Decode refuses a short token, and one that cannot travel in a header.
func (t *Token) Decode(text string) error {
	if !isSecret(text, worker.MinTokenLength) {
		return errors.New("must have 32 or more ASCII characters and no space; `brz init` makes one")
	}
	*t = Token(text)
	return nil
}

// Keys are the callers' API keys. A name may have several, while one replaces another.
type Keys []gateway.Key

// Decode reads name:key pairs, apart by commas or lines.
func (k *Keys) Decode(text string) error {
	var keys Keys
	for entry := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '\n' }) {
		if strings.TrimSpace(entry) == "" {
			continue
		}
		name, key, paired := strings.Cut(entry, ":")
		name, key = strings.TrimSpace(name), strings.TrimSpace(key)
		fault := ""
		switch {
		case !paired || !isSecret(name, 1) || len(name) > 64:
			fault = "does not start with a name of up to 64 ASCII characters and a colon"
		case !isSecret(key, gateway.MinKeyLength):
			fault = "has a key that is too short, or that has a space"
		case slices.ContainsFunc(keys, func(earlier gateway.Key) bool { return earlier.Secret == key }):
			fault = "repeats a key"
		}
		if fault != "" {
			return fmt.Errorf("%w: entry %d %s", errKeys, len(keys)+1, fault)
		}
		keys = append(keys, gateway.Key{Name: name, Secret: key})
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
