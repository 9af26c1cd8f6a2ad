package generator

import (
	"errors"
	"fmt"
)

// Test for these with [errors.Is]. The error returned says what happened and what to do, and
// never holds the key. A task that is refused is a *sandbox.InputError.
var (
	// ErrInference means that the model server refused, failed, stalled, broke off or could not be reached.
	ErrInference = errors.New("inference failed")
	// ErrTruncated means that the reply reached the token cap, so none of it was run.
	ErrTruncated = errors.New("the model's reply was cut off")
	// ErrNoCode means that the reply was whole, and had no Python in it.
	ErrNoCode = errors.New("the model wrote no Python")
)

// errFiltered is the one reply with no code that is not asked for again: the server has refused the task.
var errFiltered = fmt.Errorf("%w: the server's content filter stopped the reply; reword the task", ErrNoCode)
