// Library runs Python in a locked container on the local Docker. Run `brz image build` once first.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/blast-radius-zero/brz/sandbox"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	box, err := sandbox.New(ctx, sandbox.Config{})
	if err != nil {
		return err
	}
	defer box.Close()

	result, err := box.Run(ctx, sandbox.Program{Code: "import math; print(math.factorial(5))"})
	if err != nil {
		return err
	}
	fmt.Printf("%sstatus %s, cleanup %s\n", result.Stdout, result.Status, result.Cleanup)
	return nil
}
