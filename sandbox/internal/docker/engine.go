package docker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Engine is what brz needs to know of an engine that can enforce every limit.
type Engine struct {
	CPUs                    int
	Memory                  int64
	Runtime, DefaultRuntime string
	Podman                  bool
}

// GVisor reports whether containers get a kernel of their own.
func (e Engine) GVisor() bool { return strings.HasPrefix(e.Runtime, "runsc") }

type engineInfo struct {
	ServerErrors                                   []string
	NCPU                                           int
	MemTotal                                       int64
	MemoryLimit, SwapLimit, CPUCfsQuota, PidsLimit bool
	SecurityOptions                                []string
	DefaultRuntime, OperatingSystem                string
	Runtimes                                       map[string]any

	Host *struct { // Podman has only this
		CPUs              int
		MemTotal          int64
		CgroupControllers []string
		OCIRuntime        struct{ Name string }
		Security          struct{ SeccompEnabled bool }
	}
}

// Engine describes the engine, and refuses one that would drop a limit with only a warning.
// An empty runtime means the engine's default.
func (c Client) Engine(ctx context.Context, runtime string) (Engine, error) {
	ctx, cancel := context.WithTimeout(ctx, c.Patience)
	defer cancel()
	out := c.connection.get(ctx, "/info")
	if out == nil {
		var err error
		if out, err = c.output(ctx, InfoArgs()); err != nil {
			return Engine{}, err
		}
	}
	var info engineInfo
	if err := json.Unmarshal(out, &info); err != nil {
		return Engine{}, fmt.Errorf("`%s info` did not describe a Docker engine; check BRZ_DOCKER (%w)", strings.Join(c.CLI, " "), err)
	}
	if len(info.ServerErrors) > 0 { // some clients exit 0 with the engine down
		return Engine{}, c.Explain(errors.New("no answer"), strings.Join(info.ServerErrors, "; "))
	}
	seccomp := slices.ContainsFunc(info.SecurityOptions, func(option string) bool {
		return strings.HasPrefix(option, "name=seccomp") && !strings.Contains(option, "unconfined")
	})
	if host := info.Host; host != nil {
		has := func(controller string) bool { return slices.Contains(host.CgroupControllers, controller) }
		info.NCPU, info.MemTotal, info.DefaultRuntime = host.CPUs, host.MemTotal, host.OCIRuntime.Name
		info.MemoryLimit, info.SwapLimit, info.CPUCfsQuota, info.PidsLimit = has("memory"), has("memory"), has("cpu"), has("pids")
		seccomp = host.Security.SeccompEnabled
	} else if _, ok := info.Runtimes[runtime]; runtime != "" && !ok {
		return Engine{}, fmt.Errorf("the engine has no runtime %q, only %s; install it (for gVisor: `runsc install`) and reload Docker, or unset BRZ_RUNTIME",
			runtime, strings.Join(slices.Sorted(maps.Keys(info.Runtimes)), ", "))
	}

	const cgroups = "enable that cgroup controller; rootless Docker needs cgroup v2 with systemd's delegation"
	seccompFix := "start it with its default seccomp profile"
	if info.OperatingSystem == "Docker Desktop" {
		seccompFix = "Docker Desktop 4.25 to 4.41 turn it off, so update to 4.42 or later"
	}
	for _, guard := range []struct {
		enforced  bool
		name, fix string
	}{
		{info.MemoryLimit, "memory limit", cgroups},
		{info.SwapLimit, "swap limit", "boot with cgroup v2, or with swapaccount=1"},
		{info.CPUCfsQuota, "CPU quota", cgroups},
		{info.PidsLimit, "process limit", cgroups},
		{seccomp, "seccomp filter", seccompFix},
	} {
		if !guard.enforced {
			return Engine{}, fmt.Errorf("this Docker engine would run programs without the %s; %s", guard.name, guard.fix)
		}
	}
	return Engine{
		CPUs: max(1, info.NCPU), Memory: info.MemTotal, Podman: info.Host != nil,
		Runtime: cmp.Or(runtime, info.DefaultRuntime), DefaultRuntime: info.DefaultRuntime,
	}, nil
}
