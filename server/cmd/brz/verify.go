package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/blast-radius-zero/brz/sandbox/verify"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/authcheck"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/pki"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/setting"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/terminal"
)

const exitCheckFailed exitCode = 1

type verifyCommand struct {
	JSON    bool     `help:"Print the report as JSON."`
	Profile string   `short:"p" placeholder:"NAME" help:"The profile to check, in place of the default."`
	Only    []string `placeholder:"ID" help:"Make only these checks, such as network,memory."`
}

func (c *verifyCommand) Run(ctx context.Context, console *terminal.Console, s *setting.Settings) error {
	auth := []string{authcheck.NoKey, authcheck.WrongKey}
	known := append(verify.IDs(), auth...)
	for i, id := range c.Only {
		if c.Only[i] = strings.TrimSpace(id); !slices.Contains(known, c.Only[i]) {
			return fmt.Errorf("--only: there is no check %q; choose from: %s", id, strings.Join(known, ", "))
		}
	}
	options := verify.Options{Profile: c.Profile, Select: func(id string) bool { return len(c.Only) == 0 || slices.Contains(c.Only, id) }}
	options.StartTimeout = time.Duration(s.StartTimeout)
	gateway := authcheck.Gateway{URL: string(s.URL), Key: s.APIKey}
	var err error
	if s.URL == "" {
		options.Docker = s.Docker
		s.Concurrency = cmp.Or(s.Concurrency, 3) // the busy check takes every slot, so keep them few
	} else if gateway.TLS, err = pki.GatewayClient(s.CA); err != nil {
		return err
	}
	box, err := connect(ctx, console, s, c.Profile, false)
	if err != nil {
		return err
	}
	defer box.close()

	report, err := verify.Run(ctx, box, options)
	if err != nil && (ctx.Err() != nil || report.Count(verify.Skipped) == len(report.Checks)) {
		return err
	}
	for _, id := range auth {
		if options.Select(id) {
			check, authErr := gateway.Check(ctx, id)
			report.Checks, err = append(report.Checks, check), cmp.Or(err, authErr)
		}
	}
	if err := c.print(console.Stdout, report); err != nil {
		return err
	}
	if report.Count(verify.Fail) == 0 {
		return err
	}
	if err != nil {
		console.Say("%v", err)
	}
	return exitCheckFailed
}

func (c *verifyCommand) print(out io.Writer, report verify.Report) error {
	passed, failed, skipped := report.Count(verify.Pass), report.Count(verify.Fail), report.Count(verify.Skipped)
	if c.JSON {
		return json.NewEncoder(out).Encode(struct {
			verify.Report
			Passed  int `json:"passed"`
			Failed  int `json:"failed"`
			Skipped int `json:"skipped"`
		}{report, passed, failed, skipped})
	}

	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "RESULT\tCONTROL\tTRIED\tSEEN")
	for _, check := range report.Checks {
		result := string(check.Status)
		if check.Status == verify.Fail {
			result = "FAIL"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", result, check.ID, check.Tried, terminal.Escape(check.Seen, ""))
	}
	_ = table.Flush() // into memory
	kernel := "The kernel is not shared with the host."
	if report.SharedKernel {
		kernel = "The kernel is shared with the host; BRZ_RUNTIME=runsc ends that."
	}
	_, err := fmt.Fprintf(out, "%s\nProfile %s, runtime %s. %s\n%d passed, %d failed, %d skipped.\n", &text,
		terminal.Escape(report.Profile, ""), terminal.Escape(report.Runtime, ""), kernel, passed, failed, skipped)
	return err
}
