package generator

import (
	"context"
	"fmt"

	"github.com/blast-radius-zero/brz/sandbox"
)

// Sandbox is where code runs: a *sandbox.Sandbox, or the HTTP client of one.
type Sandbox interface {
	sandbox.Runner
	Info(ctx context.Context) (sandbox.Info, error)
}

// Generator asks one model for code. It is safe for concurrent use.
type Generator struct {
	config Config
	box    Sandbox
}

// New checks the config. It calls neither the model nor the sandbox.
func New(config Config, box Sandbox) (*Generator, error) {
	config, err := config.settled()
	if err != nil {
		return nil, err
	}
	return &Generator{config: config, box: box}, nil
}

// Model returns the id of the model that is asked for.
func (g *Generator) Model() string { return g.config.Model }

// Generate returns code for the task without running it.
func (g *Generator) Generate(context.Context, Task) (Draft, error) {
	return Draft{}, fmt.Errorf("%w: this build has no chat client", ErrInference)
}

// Ask generates code and runs it. On an error, the Answer has the attempts made so far.
func (g *Generator) Ask(context.Context, Task) (Answer, error) {
	return Answer{}, fmt.Errorf("%w: this build has no chat client", ErrInference)
}
