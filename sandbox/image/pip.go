package image

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// hostPip returns what pip needs to reach the index that the host's pip reaches: a configuration
// file and a bundle of certificates. Settings that name the host's folders are left behind.
func hostPip() (config, certificates string, err error) {
	settings := pipSettings()
	config = "[global]\n"
	for _, key := range []string{"index-url", "extra-index-url", "trusted-host", "proxy", "timeout", "default-timeout", "retries"} {
		if value := strings.Fields(settings[key]); len(value) > 0 {
			config += key + " = " + strings.Join(value, " ") + "\n"
		}
	}
	if named := cmp.Or(settings["cert"], os.Getenv("REQUESTS_CA_BUNDLE"), os.Getenv("SSL_CERT_FILE")); named != "" {
		bundle, err := os.ReadFile(named)
		if err != nil {
			return "", "", fmt.Errorf("check pip's cert setting, PIP_CERT, REQUESTS_CA_BUNDLE and SSL_CERT_FILE: %w", err)
		}
		return config, string(bundle), nil
	}
	for _, system := range []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"} {
		if bundle, err := os.ReadFile(system); err == nil {
			return config, string(bundle), nil
		}
	}
	return config, "", nil
}

// pipSettings reads pip's files and then its variables, the later overriding the earlier.
func pipSettings() map[string]string {
	settings := map[string]string{}
	home, _ := os.UserHomeDir()
	configs, _ := os.UserConfigDir()
	for _, path := range []string{
		"/etc/pip.conf", filepath.Join(home, ".pip/pip.conf"), filepath.Join(home, ".config/pip/pip.conf"),
		filepath.Join(configs, "pip/pip.conf"), os.Getenv("PIP_CONFIG_FILE"),
	} {
		if text, err := os.ReadFile(path); err == nil && (filepath.IsAbs(path) || path == os.Getenv("PIP_CONFIG_FILE")) {
			readPipFile(decodeText(text), settings)
		}
	}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if key, ok := strings.CutPrefix(name, "PIP_"); ok && value != "" {
			settings[pipKey(key)] = value
		}
	}
	return settings
}

func readPipFile(text string, settings map[string]string) {
	var applies bool
	var key string
	var keyIndent int
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		switch at := strings.IndexAny(trimmed, "=:"); {
		case trimmed == "" || trimmed[0] == '#' || trimmed[0] == ';':
		case trimmed[0] == '[':
			applies, key = trimmed == "[global]" || trimmed == "[install]", ""
		case key != "" && indent > keyIndent:
			settings[key] += " " + trimmed
		case applies && at > 0:
			key, keyIndent = pipKey(trimmed[:at]), indent
			settings[key] = strings.TrimSpace(trimmed[at+1:])
		}
	}
}

func pipKey(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-")
}
