// Client uses the gateway at BRZ_URL, with the key in BRZ_API_KEY: one run, then a session.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/client"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) (err error) {
	gateway, err := client.New(client.Config{URL: os.Getenv("BRZ_URL"), Key: os.Getenv("BRZ_API_KEY")})
	if err != nil {
		return err
	}

	// Output arrives as it is printed.
	_, err = gateway.Run(ctx, sandbox.Program{Code: "print(input().upper())", Stdin: "hello\n", Stdout: os.Stdout})
	if err != nil {
		return err
	}

	// A session keeps its variables.
	session, err := gateway.Open(ctx, "default")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, session.Close(ctx)) }()
	if _, err := session.Run(ctx, sandbox.Program{Code: "x = 6"}); err != nil {
		return err
	}
	result, err := session.Run(ctx, sandbox.Program{Code: "x * 7"})
	if err != nil {
		return err
	}
	fmt.Println(result.Value)
	return nil
}
