// Package guest makes the script that starts a container's supervisor.
//
// Deprecated: Only package sandbox can talk to a supervisor, and it needs nothing from here.
package guest

import "github.com/blast-radius-zero/brz/sandbox/internal/guest"

// Setup is what the supervisor knows of its profile.
type Setup guest.Setup

// Script returns what a new container reads on its standard input.
func Script(setup Setup, bytecode []byte) []byte { return guest.Script(guest.Setup(setup), bytecode) }
