package sandbox_test

import (
	"context"
	"fmt"
	"log"
	"slices"

	"github.com/blast-radius-zero/brz/sandbox"
)

func ExampleSandbox_Batch() {
	ctx := context.Background()
	box, err := sandbox.New(ctx, sandbox.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer box.Close()

	const double = "print(2 * int(input()))"
	programs := []sandbox.Program{{Code: double, Stdin: "21"}, {Code: double, Stdin: "x"}}
	for outcome, err := range box.Batch(ctx, slices.Values(programs)) {
		fmt.Println(outcome.Status, outcome.Passes("42"), outcome.Err, err)
	}
	// Output:
	// ok true <nil> <nil>
	// error false <nil> <nil>
}

func ExampleSandbox_Open() {
	ctx := context.Background()
	box, err := sandbox.New(ctx, sandbox.Config{Pool: sandbox.None})
	if err != nil {
		log.Fatal(err)
	}
	defer box.Close() // ends its sessions too

	session, err := box.Open(ctx, "default")
	if err != nil {
		fmt.Println(err)
		return
	}
	_, _ = session.Run(ctx, sandbox.Program{Code: "total = 40"})
	result, err := session.Run(ctx, sandbox.Program{Code: "total + 2"})
	fmt.Println(result.Value, err)
	// Output: 42 <nil>
}
