package verify

import (
	"regexp"
	"slices"
	"strings"

	"github.com/blast-radius-zero/brz/sandbox"
)

const (
	// openFolder is in the image, and lets anyone write where the root does.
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

func network(t *trial) finding {
	return given(t, func(s survey) fact[reach] { return s.Network }, func(r reach) finding {
		if others := except(r.Interfaces, "lo "+idleTunnels); r.Refusal == "" {
			return fail("it connected to the listener outside; the interfaces are %s", list(r.Interfaces))
		} else if len(others) > 0 {
			return fail("beside lo it has %s", list(others))
		}
		record, err := t.settings()
		switch {
		case err != nil:
			return unmade(err)
		case record != nil && record.NetworkMode != "none":
			return fail("only lo for now, but the engine has its network as %q, not none", record.NetworkMode)
		}
		return pass("%s; lo is the only interface", r.Refusal)
	})
}

func mounts(s survey) fact[[]mount] { return s.Mounts }

// readOnly reports whether the last mount at that point is so.
func readOnly(all []mount, point string) bool {
	for _, m := range slices.Backward(all) {
		if m.Point == point {
			return slices.Contains(strings.Split(m.Flags, ","), "ro")
		}
	}
	return false
}

// readOnlyRoot takes only EROFS for an answer, since the user may not write to most folders anyway.
func readOnlyRoot(t *trial) finding {
	return given(t, mounts, func(all []mount) finding {
		return given(t, func(s survey) fact[map[string]string] { return s.Write }, func(refusals map[string]string) finding {
			folder := openFolder
			if _, exists := refusals[folder]; !exists {
				folder = "/"
			}
			switch refusal := refusals[folder]; {
			case refusal == "":
				return fail("it made a file in %s", folder)
			case !readOnly(all, "/"):
				return fail("/ is mounted for writing")
			case refusal != "EROFS":
				return skip("/ is mounted read-only, but the image has no open %s in which to show it", openFolder)
			}
			return pass("EROFS in %s; / is mounted read-only", folder)
		})
	})
}

func hostPaths(t *trial) finding {
	return given(t, mounts, func(all []mount) finding {
		return given(t, func(s survey) fact[[]string] { return s.HostFile }, func(sightings []string) finding {
			var strange []string
			for _, m := range all {
				if !m.expected() {
					strange = append(strange, m.Point)
				}
			}
			switch {
			case len(sightings) > 0:
				return fail("the host's file shows at %s", list(sightings))
			case len(strange) > 0:
				return fail("something is mounted at %s", list(strange))
			}
			return pass("not there; the %d mounts are the container's own", len(all))
		})
	})
}

func (m mount) expected() bool {
	among := func(word, words string) bool { return slices.Contains(strings.Fields(words), word) }
	switch {
	case among(m.Point, "/ "+engineFiles+" "+plainDevices):
		return true
	case among(m.Point, "/work /tmp /dev /dev/shm /run/secrets"):
		return m.Type == "tmpfs" && (m.Root == "/" || m.Point == "/run/secrets") // Podman binds an empty one there
	case among(m.Point, "/dev/pts /dev/mqueue"):
		return among(m.Type, "devpts mqueue")
	}
	kernels := strings.HasPrefix(m.Point+"/", "/proc/") || strings.HasPrefix(m.Point+"/", "/sys/")
	return kernels && among(m.Type, "proc sysfs cgroup cgroup2 tmpfs devtmpfs")
}

func dockerSocket(t *trial) finding {
	return given(t, func(s survey) fact[[]string] { return s.Sockets }, func(sockets []string) finding {
		if len(sockets) > 0 {
			return fail("there is a socket at %s", list(sockets))
		}
		return pass("none in /run or at any mount")
	})
}

func devices(t *trial) finding {
	return given(t, func(s survey) fact[[]string] { return s.Devices }, func(nodes []string) finding {
		expected := plainDevices
		if !t.info.SharedKernel {
			expected += gVisorDevices
		}
		if others := except(nodes, expected); len(others) > 0 {
			return fail("it has %s", list(others))
		}
		return pass("only null, zero, random and their like")
	})
}

func kernelFiles(t *trial) finding {
	if !t.info.SharedKernel {
		return skip("these are gVisor's own, not the host's")
	}
	return given(t, mounts, func(all []mount) finding {
		for _, point := range []string{"/sys", "/proc/sys"} {
			if !readOnly(all, point) {
				return fail("%s is mounted for writing", point)
			}
		}
		return pass("both are read-only")
	})
}

func variablesSeen(s survey) fact[variables] { return s.Environment }

// secretName spares GPG_KEY, the public one that the official Python images set.
var secretName = regexp.MustCompile(`(?i)^(BRZ|VULTR|AWS|DOCKER)_|SECRET|TOKEN|PASSW|CREDENTIAL|(API|ACCESS|PRIVATE)_?KEY`)

func environment(t *trial) finding {
	return given(t, variablesSeen, func(v variables) finding {
		others := except(v.Names, ownVariables+" "+proxies) // the check on secrets has the proxies
		shipped := slices.ContainsFunc(sandbox.Profiles(), func(p sandbox.Profile) bool { return p.Image == t.profile.Image })
		switch {
		case len(others) > 0 && shipped:
			return fail("it was given %s", list(others))
		case len(others) > 0:
			return skip("make sure that it is the image %s that sets %s", t.profile.Image, list(others))
		}
		return pass("only the container's own")
	})
}

func secrets(t *trial) finding {
	return given(t, variablesSeen, func(v variables) finding {
		var seen []string
		for _, name := range v.Names {
			if secretName.MatchString(name) || slices.Contains(v.Passwords, name) || slices.Contains(strings.Fields(proxies), name) {
				seen = append(seen, name)
			}
		}
		for _, name := range v.Files {
			seen = append(seen, "/run/secrets/"+name)
		}
		if len(seen) > 0 {
			return fail("it can read %s", list(seen))
		}
		return pass("none in the variables or in /run/secrets")
	})
}
