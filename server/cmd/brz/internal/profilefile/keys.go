package profilefile

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/units"
)

// keys returns what a profile's table may hold, each with the field that it sets.
func keys(p *sandbox.Profile) map[string]any {
	return map[string]any{
		"base":      nil, // read before the others
		"image":     &p.Image,
		"packages":  &p.Packages,
		"preload":   &p.Preload,
		"memory":    &p.Memory,
		"cpus":      &p.CPUs,
		"processes": &p.Processes,
		"timeout":   &p.Timeout,
		"output":    &p.Output,
		"stdin":     &p.Stdin,
		"stack":     &p.Stack,
		"files":     &p.Files,
		"work":      &p.WorkSize,
		"tmp":       &p.TmpSize,
		"shm":       &p.ShmSize,
	}
}

// store reads a TOML value into a field, by the field's type. It also returns the form that the value must have.
func store(field, value any) (form string, ok bool) {
	text := strings.TrimSpace(fmt.Sprint(value)) // so that quotes around a number make no difference
	var err error
	switch field := field.(type) {
	case *int64:
		*field, ok = units.ParseSize(text)
		return `a size such as "64KiB", "256MiB" or "1.5GiB"`, ok
	case *int:
		*field, err = strconv.Atoi(text)
		return "a whole number", err == nil
	case *float64:
		*field, err = strconv.ParseFloat(text, 64)
		return "a number such as 0.5 or 2", err == nil
	case *time.Duration:
		err = (*units.Duration)(field).UnmarshalText([]byte(text))
		return `a duration such as "500ms", "30s" or "2m"`, err == nil
	case *string:
		_, quoted := value.(string)
		*field = text
		return "a name in quotes", quoted && text != ""
	case *[]string:
		items, ok := value.([]any)
		*field = make([]string, len(items))
		for i := 0; ok && i < len(items); i++ {
			_, ok = store(&(*field)[i], items[i])
		}
		return `a list of names, such as ["json", "re"]`, ok
	}
	return "", true
}
