package wire

import "errors"

// A gateway's link adds these to a call's error, for the records of what ran. They do not change its message or its code.
var (
	// ErrUnreached means that the last try found no worker to connect to.
	ErrUnreached = errors.New("no worker was reached")
	// ErrLostTry means that some try may have started containers which nobody saw go, whatever the last try's error says.
	ErrLostTry = errors.New("a try was lost")
)
