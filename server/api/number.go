package api

import (
	"errors"
	"math"
	"strconv"
	"time"
)

// Whole is a whole number in any of JSON's spellings: 1500, 1500.0 or 1.5e3.
type Whole int64

// UnmarshalJSON refuses a fraction, and a number too large to be exact.
func (w *Whole) UnmarshalJSON(text []byte) error {
	number, err := strconv.ParseFloat(string(text), 64)
	if err != nil || number != math.Trunc(number) || math.Abs(number) >= 1e15 {
		return errors.New("not a whole number")
	}
	*w = Whole(number)
	return nil
}

// wholeMS rounds a limit away from zero, which would mean the default.
func wholeMS(d time.Duration) *Whole {
	if d == 0 {
		return nil
	}
	return new(Whole(math.Copysign(math.Ceil(math.Abs(milliseconds(d))), float64(d))))
}

func parseLimit(field string, ms *Whole) (time.Duration, error) {
	count, err := parsePositive(field, ms)
	return duration(float64(count)), err
}

func parsePositive(field string, number *Whole) (int64, error) {
	if number != nil && *number < 1 {
		return 0, invalid(field, "must be 1 or more; leave it out for the default")
	}
	return int64(orZero(number)), nil
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// measured rounds a measurement to microseconds.
func measured(d time.Duration) float64 { return milliseconds(d.Round(time.Microsecond)) }

// duration stops at 30 years, well short of overflow.
func duration(ms float64) time.Duration {
	return time.Duration(math.Round(min(max(ms, 0), 1e12) * float64(time.Millisecond)))
}

// optional makes null of a zero.
func optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// orZero makes a zero of null.
func orZero[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}
