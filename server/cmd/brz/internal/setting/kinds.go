package setting

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/shlex"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/units"
	"github.com/blast-radius-zero/brz/server/gateway"
	"github.com/blast-radius-zero/brz/server/worker"
)

// These are the kinds of value that settings take. envconfig calls each one's Decode method, whose
// error completes a sentence that starts with the setting's name, and never repeats the value.

// Switch is on or off.
type Switch bool

// Decode reads true, 1, yes or on, and their opposites.
func (s *Switch) Decode(text string) error {
	switch strings.ToLower(text) {
	case "true", "1", "yes", "on":
		*s = true
	case "false", "0", "no", "off":
		*s = false
	default:
		return errors.New("must be true or false")
	}
	return nil
}

// Count is 1 or more, and zero when it is not set.
type Count int

// Decode reads a decimal number.
func (c *Count) Decode(text string) error { return decodeCount((*int)(c), text, 1) }

// Capacity is a [Count] that can be turned off: a typed 0 becomes [sandbox.None].
type Capacity int

// Decode reads a decimal number.
func (c *Capacity) Decode(text string) error { return decodeCount((*int)(c), text, 0) }

func decodeCount(count *int, text string, least int) error {
	const most = 1_000_000 // far above any real use, so that a larger number can only be a slip
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		return fmt.Errorf("must be a whole number from %d to %d", least, most)
	}
	*count = cmp.Or(n, sandbox.None)
	return nil
}

// Size is a number of bytes, and zero when it is not set.
type Size int64

// UnmarshalText reads what [units.ParseSize] does. It serves flags as well.
func (s *Size) UnmarshalText(text []byte) error {
	size, ok := units.ParseSize(string(text))
	if !ok || size < 1<<20 {
		return errors.New("must be a size of 1MiB or more, such as 256MiB")
	}
	*s = Size(size)
	return nil
}

// Period is a duration above zero, and zero when it is not set.
type Period units.Duration

// UnmarshalText reads what [units.Duration] does. It serves flags as well.
func (p *Period) UnmarshalText(text []byte) error {
	if err := (*units.Duration)(p).UnmarshalText(text); err != nil || *p == 0 {
		return errors.New("must be a duration above 0, such as 500ms, 30s or 10m")
	}
	return nil
}

// Temperature is a model's sampling temperature.
type Temperature struct {
	Value *float64 // nil when it is not set
}

// Decode reads a decimal fraction.
func (t *Temperature) Decode(text string) error {
	if value, err := strconv.ParseFloat(text, 64); err == nil && value >= 0 && value <= 2 {
		t.Value = &value
		return nil
	}
	return errors.New("must be a number from 0 to 2, such as 0.2")
}

// LogLevel is the least level that is logged.
type LogLevel slog.Level

// Decode reads a level's name.
func (l *LogLevel) Decode(text string) error {
	if (*slog.Level)(l).UnmarshalText([]byte(text)) != nil {
		return errors.New("must be debug, info, warn or error")
	}
	return nil
}

// Words is a command.
type Words []string

// Decode splits the text as a shell would.
func (w *Words) Decode(text string) error {
	words, err := shlex.Split(text)
	// shlex takes a word that starts with # for a comment, which would swallow a word added at the end.
	more, _ := shlex.Split(text + " end")
	if err != nil || len(words) == 0 || words[0] == "" || len(more) == len(words) {
		return errors.New(`must be a command such as "podman" or "sudo -n brz gate", with its quotes closed and any # quoted`)
	}
	*w = words
	return nil
}

// List is a list of names.
type List []string

// Decode splits the text at commas and white space.
func (l *List) Decode(text string) error {
	*l = strings.Fields(strings.ReplaceAll(text, ",", " "))
	return nil
}

// Name is safe in a log, a header and a session's id.
type Name string

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// Decode refuses any other text.
func (n *Name) Decode(text string) error {
	if text == "" || safeName(text) != Name(text) {
		return errors.New("must have up to 40 letters, digits, - and _")
	}
	*n = Name(text)
	return nil
}

func safeName(text string) Name {
	name := unsafeInName.ReplaceAllString(text, "-")
	return Name(name[:min(len(name), 40)])
}

// Address is where a server listens.
type Address string

// Decode reads HOST:PORT.
func (a *Address) Decode(text string) error {
	_, port, splitErr := net.SplitHostPort(text)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil || splitErr != nil {
		return errors.New("must be HOST:PORT, such as 127.0.0.1:8080; port 0 takes any free one")
	}
	*a = Address(text)
	return nil
}

// URL is a server's, without a slash at its end.
type URL string

// Decode reads an http or https URL. Credentials are refused, since URLs appear in messages.
func (u *URL) Decode(text string) error {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" ||
		parsed.User != nil || strings.ContainsAny(text, "?#") {
		return errors.New("must be a URL such as https://host:8080, with no user, password, ? or #")
	}
	*u = URL(strings.TrimRight(parsed.String(), "/"))
	return nil
}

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

// Decode reads name:key pairs, separated by commas or line ends.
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
