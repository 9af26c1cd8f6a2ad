package sandbox

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var missingModule = regexp.MustCompile(`(?m)^ModuleNotFoundError: No module named '(\w{1,80})'\s*\z`)

// hint advises on a program that failed for a module that its profile lacks. It is the one thing
// read from stderr's text, and no verdict depends on it.
func (s *Sandbox) hint(profile string, result Result) string {
	if result.Status != StatusError {
		return ""
	}
	match := missingModule.FindStringSubmatch(result.Stderr[max(0, len(result.Stderr)-200):])
	if match == nil {
		return ""
	}
	module := match[1]
	for i, other := range slices.Concat(s.cfg.Profiles, Profiles()) {
		if other.Name == profile || !slices.ContainsFunc(s.packages(other), func(name string) bool { return provides(name, module) }) {
			continue
		}
		if i < len(s.cfg.Profiles) {
			return fmt.Sprintf("The profile %q lacks %s; run it with the profile %q, which has it.", profile, module, other.Name)
		}
		return fmt.Sprintf("The profile %q lacks %s. The profile %q has it, if BRZ_PROFILES offers it.", profile, module, other.Name)
	}
	return fmt.Sprintf("No profile has %s, and nothing is installed at run time. Send it among the files, "+
		"or add its package with `brz image build --requirements FILE`.", module)
}

// provides reports whether a package is imported by that name.
func provides(pkg, module string) bool {
	pkg = strings.ReplaceAll(strings.ToLower(pkg), "-", "_")
	aliases := map[string]string{
		"scikit_learn": "sklearn", "pillow": "PIL", "beautifulsoup4": "bs4", "pyyaml": "yaml",
		"opencv_python_headless": "cv2", "scikit_image": "skimage", "matplotlib": "pylab",
	}
	return module == aliases[pkg] || slices.Contains([]string{pkg, strings.TrimPrefix(pkg, "python_")}, strings.ToLower(module))
}
