// Package generator turns a task in words into Python, runs it, and has the model repair it.
//
//	gen, err := generator.New(generator.Config{URL: "http://127.0.0.1:11434/v1", Model: "qwen3"}, box)
//	if err != nil {
//		return err
//	}
//	answer, err := gen.Ask(ctx, generator.Task{Prompt: "Calculate the factorial of 5"})
//
// It talks to any server that has OpenAI's chat completions. The model's key stays in this
// process: only code and files go to the sandbox.
package generator
