package generator

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"
)

// Vultr Serverless Inference, and a model that it serves.
const (
	VultrURL   = "https://api.vultrinference.com/v1"
	VultrModel = "glm-5.3-flash"
)

// Config sets up a [Generator].
type Config struct {
	// URL is the base of an OpenAI-compatible API, and usually ends in /v1.
	URL string
	// Key is sent as a bearer token, or as api-key to Azure's /openai/deployments/ URLs. Empty sends none.
	Key string
	// Model is the id to ask for. Empty means [VultrModel] at Vultr, and the server's choice elsewhere.
	Model string
	// MaxTokens caps a reply, thinking included: past it, [ErrTruncated]. Zero means 8,192.
	MaxTokens int
	// Temperature is sent only if set, since reasoning models refuse one.
	Temperature *float64
	// Effort is the reasoning_effort, dropped if the server refuses it.
	// Empty means "low" at Vultr, and none elsewhere.
	Effort string
	// NoPreviews tells the model only the names and sizes of a task's files.
	NoPreviews bool
	// Timeout bounds one reply, retries included. Zero means 5 minutes.
	// The server may be silent for half of it before the first word, and for a fifth after.
	Timeout time.Duration
}

// normalized checks the config and fills in its defaults. No error quotes the URL or the key.
func (c Config) normalized() (Config, error) {
	base, err := url.Parse(strings.TrimSpace(c.URL))
	c.Key = strings.TrimSpace(c.Key)
	switch {
	case err != nil || base.Hostname() == "" || base.Scheme != "http" && base.Scheme != "https":
		return c, fmt.Errorf("the model server's URL must look like %s", VultrURL)
	case base.User != nil:
		return c, errors.New("the model server's URL must not hold a password: give it as the key")
	case strings.ContainsFunc(c.Key, func(r rune) bool { return r < ' ' || r > '~' }):
		return c, errors.New("the model server's key must be one line of printable ASCII")
	case c.MaxTokens < 0 || c.Timeout < 0:
		return c, errors.New("the model's token cap and timeout must not be negative")
	case c.Temperature != nil && !(*c.Temperature >= 0 && *c.Temperature <= 2):
		return c, errors.New("the model's temperature must be between 0 and 2")
	}
	base.Path = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/chat/completions") + "/chat/completions"
	c.URL = base.String()
	if strings.HasPrefix(c.URL, VultrURL+"/") {
		c.Model, c.Effort = cmp.Or(c.Model, VultrModel), cmp.Or(c.Effort, "low")
	}
	c.MaxTokens, c.Timeout = cmp.Or(c.MaxTokens, 8192), cmp.Or(c.Timeout, 5*time.Minute)
	return c, nil
}
