package profilefile

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/units"
)

// setter stores a TOML value. Its error completes a sentence that starts with the key.
type setter func(value any) error

// keys returns what a profile's table may hold.
func keys(p *sandbox.Profile) map[string]setter {
	return map[string]setter{
		"base":      func(any) error { return nil }, // read before the others
		"image":     text(&p.Image),
		"packages":  list(&p.Packages),
		"preload":   list(&p.Preload),
		"memory":    size(&p.Memory),
		"cpus":      number(&p.CPUs),
		"processes": count(&p.Processes),
		"timeout":   duration(&p.Timeout),
		"output":    size(&p.Output),
		"files":     size(&p.Files),
		"work":      size(&p.WorkSize),
		"tmp":       size(&p.TmpSize),
		"shm":       size(&p.ShmSize),
	}
}

// scalar reads a value from its text, so that quotes around a number make no difference.
func scalar[T any](field *T, parse func(string) (T, error), form string) setter {
	return func(value any) (err error) {
		if *field, err = parse(strings.TrimSpace(fmt.Sprint(value))); err != nil {
			return errors.New("must be " + form)
		}
		return nil
	}
}

func size(field *int64) setter {
	return scalar(field, units.ParseSize, `a size such as "64KiB", "256MiB" or "1.5GiB"`)
}

func count(field *int) setter { return scalar(field, strconv.Atoi, "a whole number") }

func number(field *float64) setter {
	parse := func(typed string) (float64, error) { return strconv.ParseFloat(typed, 64) }
	return scalar(field, parse, "a number such as 0.5 or 2")
}

func duration(field *time.Duration) setter {
	parse := func(typed string) (time.Duration, error) {
		var span units.Duration
		err := span.UnmarshalText([]byte(typed))
		return time.Duration(span), err
	}
	return scalar(field, parse, `a duration such as "500ms", "30s" or "2m"`)
}

func text(field *string) setter {
	return func(value any) error {
		typed, ok := value.(string)
		if *field = strings.TrimSpace(typed); !ok || *field == "" {
			return errors.New("must be a name in quotes")
		}
		return nil
	}
}

func list(field *[]string) setter {
	return func(value any) error {
		wrong := errors.New(`must be a list of names, such as ["json", "re"]`)
		items, ok := value.([]any)
		if !ok {
			return wrong
		}
		*field = make([]string, len(items))
		for i, item := range items {
			if text(&(*field)[i])(item) != nil {
				return wrong
			}
		}
		return nil
	}
}
