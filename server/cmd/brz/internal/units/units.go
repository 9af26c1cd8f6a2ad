// Package units reads sizes and durations as people type them.
package units

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	sizeForm    = regexp.MustCompile(`^(\d+(?:\.\d+)?)(?:b|([kmg])(?:i?b|i)?)?$`)
	secondsForm = regexp.MustCompile(`^\d*\.?\d+$`)
)

// ParseSize returns the bytes in "256MiB", "256 MB" or "256m". As in Docker, every unit is a power of 1024.
func ParseSize(text string) (size int64, ok bool) {
	match := sizeForm.FindStringSubmatch(compact(text))
	if match == nil {
		return 0, false
	}
	number, err := strconv.ParseFloat(match[1], 64)
	number *= map[string]float64{"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}[match[2]]
	return int64(number), err == nil && number <= 1<<50 // so that sums of sizes cannot overflow
}

// Duration is a span of time that is not negative. In text, a bare number counts seconds.
type Duration time.Duration

// UnmarshalText reads "500ms", "1m30s", "2 min" or "2.5".
func (d *Duration) UnmarshalText(text []byte) error {
	typed := strings.NewReplacer(
		"seconds", "s", "second", "s", "sec", "s", "minutes", "m", "minute", "m", "min", "m", "hours", "h", "hour", "h",
	).Replace(compact(string(text)))
	if secondsForm.MatchString(typed) {
		typed += "s"
	}
	parsed, err := time.ParseDuration(typed)
	if err != nil || parsed < 0 {
		return errors.New("must be a duration such as 500ms, 30s or 10m")
	}
	*d = Duration(parsed)
	return nil
}

func compact(text string) string {
	return strings.ToLower(strings.Join(strings.Fields(text), ""))
}
