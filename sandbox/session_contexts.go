package sandbox

// MaxContexts bounds a session's named contexts, each of which is a process.
const MaxContexts = 8

const maxContextName = 128

// contexts is what the host knows of a session's interpreters, by [Program.Context].
type contexts map[string]contextState

type contextState struct {
	cells int  // how many it has run
	lost  bool // it died, and no result has said so yet
}

// admit refuses a call that would start one interpreter too many.
func (c contexts) admit(program Program) error {
	if _, known := c[program.Context]; known || program.Context == "" || !program.isCell() {
		return nil
	}
	named := len(c)
	if _, has := c[""]; has {
		named--
	}
	if named >= MaxContexts {
		return invalid("context", "a session may have %d beside its main one; reset one that you no longer need", MaxContexts)
	}
	return nil
}

// count notes a call that the supervisor took, and returns its [Result.Cell].
func (c contexts) count(program Program, lost []string) (cell int) {
	if program.Reset {
		delete(c, program.Context)
	}
	if program.isCell() {
		cell = c[program.Context].cells + 1
		c[program.Context] = contextState{cell, c[program.Context].lost}
	}
	for _, name := range lost {
		if _, known := c[name]; known {
			c[name] = contextState{lost: true}
		}
	}
	return cell
}

// loseAll notes that the container has gone. The main context counts even if it never ran, as the files went too.
func (c contexts) loseAll() {
	c[""] = contextState{}
	for name := range c {
		c[name] = contextState{lost: true}
	}
}

// takeLoss reports once that the context has lost its state.
func (c contexts) takeLoss(name string) bool {
	state := c[name]
	switch {
	case state.lost && state.cells == 0:
		delete(c, name)
	case state.lost:
		c[name] = contextState{cells: state.cells}
	}
	return state.lost
}

// isCell reports whether a session's call needs an interpreter.
func (p Program) isCell() bool { return p.Command == "" && (p.Code != "" || !p.Reset) }
