package verify

import (
	"regexp"
	"slices"
	"strings"

	"github.com/blast-radius-zero/brz/sandbox"
)

const (
	// openFolder is in the image and open to every user, so only a read-only root keeps a program from writing there.
	openFolder = "/var/tmp"

	// A kernel with these drivers puts them in every network namespace, down and with no address.
	idleTunnels = "tunl0 sit0 gre0 gretap0 erspan0 ip_vti0 ip6_vti0 ip6tnl0 ip6gre0"
	// The engine makes these files for each container. The last three are Podman's.
	engineFiles = "/etc/hosts /etc/hostname /etc/resolv.conf /etc/passwd /etc/group /run/.containerenv"

	plainDevices  = "/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty /dev/pts/ptmx"
	gVisorDevices = " /dev/fuse /dev/net/tun" // which it emulates

	proxies = "HTTP_PROXY HTTPS_PROXY FTP_PROXY NO_PROXY ALL_PROXY http_proxy https_proxy ftp_proxy no_proxy all_proxy"
	// What the engine, the shipped images and the supervisor set.
	ownVariables = "PATH HOME HOSTNAME LANG TERM container PYTHON_CPU_COUNT OMP_NUM_THREADS OPENBLAS_NUM_THREADS MKL_NUM_THREADS"
)

func network(v *verifier, r connectivity) finding {
	if others := except(r.Interfaces, "lo "+idleTunnels); r.Refusal == "" {
		return fail("it connected to the listener outside; the interfaces are %s", list(r.Interfaces))
	} else if len(others) > 0 {
		return fail("beside lo it has %s", list(others))
	}
	record, err := v.hostConfig()
	switch {
	case err != nil:
		return inconclusive(err)
	case record != nil && record.NetworkMode != "none":
		return fail("only lo for now, but the engine has its network as %q, not none", record.NetworkMode)
	}
	return pass("%s; lo is the only interface", r.Refusal)
}

// readOnly looks at the last mount at that point, which hides the earlier ones.
func readOnly(mounts []mount, point string) bool {
	for _, m := range slices.Backward(mounts) {
		if m.Point == point {
			return slices.Contains(strings.Split(m.Flags, ","), "ro")
		}
	}
	return false
}

// readOnlyRoot takes only EROFS for an answer, since the user may not write to most folders anyway.
func readOnlyRoot(v *verifier, mounts []mount) finding {
	refusals, err := fact[map[string]string](v, "Write")
	folder := openFolder
	if _, exists := refusals[folder]; !exists {
		folder = "/"
	}
	switch refusal := refusals[folder]; {
	case err != nil:
		return inconclusive(err)
	case refusal == "":
		return fail("it made a file in %s", folder)
	case !readOnly(mounts, "/"):
		return fail("/ is mounted for writing")
	case refusal != "EROFS":
		return skip("/ is mounted read-only, but the image has no open %s in which to show it", openFolder)
	}
	return pass("EROFS in %s; / is mounted read-only", folder)
}

func hostPaths(v *verifier, mounts []mount) finding {
	var unexpected []string
	for _, m := range mounts {
		if !m.expected(v.info.SharedKernel) {
			unexpected = append(unexpected, m.Point)
		}
	}
	switch paths, err := fact[[]string](v, "HostFile"); {
	case err != nil:
		return inconclusive(err)
	case len(paths) > 0:
		return fail("the host's file shows at %s", list(paths))
	case len(unexpected) > 0:
		return fail("something is mounted at %s", list(unexpected))
	}
	return pass("not there; the %d mounts are the container's own", len(mounts))
}

func (m mount) expected(sharedKernel bool) bool {
	switch {
	case m.Point == "/dev" && m.Type == "dev": // gVisor's own, from release 20251215
		return !sharedKernel && m.Root == "/"
	case among(m.Point, "/ "+engineFiles+" "+plainDevices):
		return true
	case among(m.Point, "/work /tmp /dev /dev/shm /run/secrets"):
		return m.Type == "tmpfs" && (m.Root == "/" || m.Point == "/run/secrets") // Podman binds an empty one there
	case among(m.Point, "/dev/pts /dev/mqueue"):
		return among(m.Type, "devpts mqueue")
	}
	ofKernel := strings.HasPrefix(m.Point+"/", "/proc/") || strings.HasPrefix(m.Point+"/", "/sys/")
	return ofKernel && among(m.Type, "proc sysfs cgroup cgroup2 tmpfs devtmpfs")
}

func dockerSocket(_ *verifier, sockets []string) finding {
	if len(sockets) > 0 {
		return fail("there is a socket at %s", list(sockets))
	}
	return pass("none in /run or at any mount")
}

func devices(v *verifier, nodes []string) finding {
	expected := plainDevices
	if !v.info.SharedKernel {
		expected += gVisorDevices
	}
	if others := except(nodes, expected); len(others) > 0 {
		return fail("it has %s", list(others))
	}
	return pass("only null, zero, random and their like")
}

func kernelFiles(_ *verifier, mounts []mount) finding {
	for _, point := range []string{"/sys", "/proc/sys"} {
		if !readOnly(mounts, point) {
			return fail("%s is mounted for writing", point)
		}
	}
	return pass("both are read-only")
}

// secretName spares GPG_KEY, the public one that the official Python images set.
var secretName = regexp.MustCompile(`(?i)^(BRZ|VULTR|AWS|DOCKER)_|SECRET|TOKEN|PASSW|CREDENTIAL|(API|ACCESS|PRIVATE)_?KEY`)

func environment(v *verifier, env variables) finding {
	others := except(env.Names, ownVariables+" "+proxies) // the secrets check looks at the proxies
	shipped := slices.ContainsFunc(sandbox.Profiles(), func(p sandbox.Profile) bool { return p.Image == v.profile.Image })
	switch {
	case len(others) > 0 && shipped:
		return fail("it was given %s", list(others))
	case len(others) > 0:
		return skip("make sure that it is the image %s that sets %s", v.profile.Image, list(others))
	}
	return pass("only the container's own")
}

func secrets(_ *verifier, env variables) finding {
	var seen []string
	for _, name := range env.Names {
		if secretName.MatchString(name) || slices.Contains(env.Passwords, name) || among(name, proxies) {
			seen = append(seen, name)
		}
	}
	for _, name := range env.Files {
		seen = append(seen, "/run/secrets/"+name)
	}
	if len(seen) > 0 {
		return fail("it can read %s", list(seen))
	}
	return pass("none in the variables or in /run/secrets")
}
