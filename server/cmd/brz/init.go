package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/deploy"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/terminal"
)

type initCommand struct {
	Folder   string `arg:"" optional:"" default:"brz-config" help:"Where to write a folder for each machine (default: brz-config)."`
	Worker   string `placeholder:"HOST[:PORT]" default:"127.0.0.1" help:"Where the gateway reaches the worker (default: 127.0.0.1:8081)."`
	Gateway  string `placeholder:"HOST[:PORT]" help:"Where people reach the gateway, which gets a certificate for it (default: plain HTTP on 127.0.0.1:8080)."`
	Balancer bool   `help:"Also write a certificate for a load balancer in front of several workers."`
	NATS     string `name:"nats" placeholder:"HOST[:PORT]" help:"Also write the password and certificate of a NATS server for jobs, at this address."`
	Days     int    `default:"730" help:"How long the certificates last."`
}

func (c initCommand) Run() error {
	if c.Days < 1 || c.Days > 36500 {
		return errors.New("--days must be between 1 and 36500")
	}
	root, err := filepath.Abs(c.Folder)
	if err != nil {
		return err
	}
	if terminal.Escape(root, "") != root {
		return fmt.Errorf("the path %q cannot stand in a settings file; choose another folder", root)
	}
	expires := time.Now().AddDate(0, 0, c.Days)
	folders, err := deploy.Plan(deploy.Options{Root: root, Worker: c.Worker, Gateway: c.Gateway, NATS: c.NATS, Balancer: c.Balancer, Expires: expires})
	if err != nil {
		return err
	}
	if err := deploy.Write(root, folders); err != nil {
		return err
	}

	fmt.Printf("Wrote these folders in %s. Give each machine its own and no other.\n\n", root)
	for _, f := range folders {
		fmt.Printf("  %-10s %s\n", f.Role+"/", f.Purpose)
	}
	fmt.Printf("\nThe certificates expire on %s. To use the files where they are:\n\n", expires.Format(time.DateOnly))
	for _, use := range []struct{ role, command string }{{"worker", "worker"}, {"gateway", "gateway"}, {"client", "verify"}} {
		fmt.Printf("  (set -a; . %s; brz %s)\n", terminal.Command([]string{filepath.Join(root, use.role, use.role+".env")}), use.command)
	}
	return nil
}
