package generator

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
)

const (
	maxStreamBytes = 64 << 20        // of one reply with its thinking, where each token costs some 300 bytes of framing
	usageWait      = 5 * time.Second // for the event after the finish reason, which comes at once or never
)

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// chat is a client of one server's chat completions.
type chat struct {
	Config
	client  http.Client
	dialect atomic.Pointer[dialect] // the last that the server accepted
}

func newChat(config Config) *chat {
	c := &chat{Config: config}
	// A redirect would take the key and the files' previews somewhere that nobody configured.
	c.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	c.dialect.Store(&dialect{effort: config.Effort != "", usage: true})
	return c
}

// complete returns the model's reply, and passes its text to onText as it comes.
// With an error, the reply is not whole, but may have a model and a usage.
func (c *chat) complete(caller context.Context, messages []message, onText func(string) error) (*reply, error) {
	ctx, cancel := context.WithTimeoutCause(caller, c.Timeout, fmt.Errorf(
		"%w: the reply did not end within %s; try again, or raise BRZ_INFERENCE_TIMEOUT", ErrInference, c.Timeout))
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	watchdog := time.AfterFunc(c.Timeout, func() {
		stop(fmt.Errorf("%w: the model server stalled; try again, or raise BRZ_INFERENCE_TIMEOUT", ErrInference))
	})
	defer watchdog.Stop()

	r := &reply{}
	body, err := c.open(ctx, messages, watchdog)
	if err == nil {
		defer body.Close()
		err = c.read(&watchedBody{body: body, watchdog: watchdog, maxSilence: c.Timeout / 2}, r, onText)
	}
	r.model = c.quote(r.model)
	switch {
	case caller.Err() != nil:
		return r, context.Cause(caller)
	case err != nil && ctx.Err() != nil:
		return r, context.Cause(ctx)
	case err != nil:
		return r, err
	}
	return r, c.checkFinish(r)
}

// open sends the request until the server takes it, adapting it and waiting as the server asks.
func (c *chat) open(ctx context.Context, messages []message, watchdog *time.Timer) (io.ReadCloser, error) {
	options := *c.dialect.Load()
	for retries := 0; ; {
		watchdog.Reset(c.Timeout / 2)
		response, err := c.post(ctx, messages, options)
		watchdog.Stop()
		if err != nil {
			if failed, ok := errors.AsType[*url.Error](err); ok {
				err = failed.Err // without the URL, whose query may be secret
			}
			return nil, fmt.Errorf("%w: no answer from the model server (%s); check that it runs, and BRZ_INFERENCE_URL", ErrInference, c.quote(err.Error()))
		}
		if response.StatusCode == http.StatusOK {
			c.dialect.Store(&options)
			return response.Body, nil
		}
		refused := readRefusal(response)
		if options.adapt(refused) {
			continue
		}
		wait, again := refused.retry(ctx, retries)
		if !again {
			return nil, fmt.Errorf("%w: the model server answered %d (%s); %s", ErrInference,
				refused.status, cmp.Or(c.quote(refused.said), http.StatusText(refused.status)), refused.advice())
		}
		retries++
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (c *chat) post(ctx context.Context, messages []message, options dialect) (*http.Response, error) {
	fields := map[string]any{"messages": messages, "stream": true}
	if c.Model != "" {
		fields["model"] = c.Model
	}
	if options.completionTokens {
		fields["max_completion_tokens"] = c.MaxTokens
	} else {
		fields["max_tokens"] = c.MaxTokens
	}
	if options.usage {
		fields["stream_options"] = map[string]bool{"include_usage": true}
	}
	if options.effort {
		fields["reasoning_effort"] = c.Effort
	}
	if c.Temperature != nil {
		fields["temperature"] = *c.Temperature
	}
	body, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "text/event-stream, application/json")
	request.Header["Idempotency-Key"] = nil // not sent: lets net/http resend on a connection that had gone stale
	if c.Key != "" {
		request.Header.Set(keyHeader(request.URL, c.Key))
	}
	return c.client.Do(request)
}

// keyHeader returns the one header that carries the key. Azure's deployment URLs take a key as
// api-key, and only an Entra token, which is a JWT, as a bearer. Some gateways refuse to get both.
func keyHeader(to *url.URL, key string) (name, value string) {
	token := strings.HasPrefix(key, "eyJ") && strings.Count(key, ".") == 2
	if strings.Contains(to.Path, "/openai/deployments/") && !token {
		return "Api-Key", key
	}
	return "Authorization", "Bearer " + key
}

// read gathers the stream into r.
func (c *chat) read(stream *watchedBody, r *reply, onText func(string) error) error {
	for data, err := range events(stream) {
		if string(data) == "[DONE]" || err != nil && r.finish != "" {
			break
		}
		var text string
		if err == nil {
			text, err = r.add(data)
		}
		if errors.Is(err, ErrTruncated) {
			return err
		}
		if err != nil {
			return fmt.Errorf("%w: the model server failed in its reply (%s); try again", ErrInference, c.quote(err.Error()))
		}
		if err := onText(text); err != nil {
			return err
		}
		if text != "" {
			stream.maxSilence = c.Timeout / 5
		}
		if r.finish != "" {
			stream.awaitUsage()
		}
	}
	return nil
}

// checkFinish says why a reply that has ended must not be run, if so.
func (c *chat) checkFinish(r *reply) error {
	switch {
	case r.whole():
		return nil
	case strings.Contains(r.finish, "length") || r.finish == "max_tokens":
		return fmt.Errorf("%w at the cap of %d tokens or the model's context, so nothing ran; ask for less, or raise BRZ_MAX_TOKENS", ErrTruncated, c.MaxTokens)
	case r.finish == "content_filter":
		return errFiltered
	case r.finish == "" && r.text.Len() == 0:
		return fmt.Errorf("%w: the server's answer held no reply; try again, and check that BRZ_INFERENCE_URL ends in /v1", ErrInference)
	case r.finish == "":
		return fmt.Errorf("%w: the reply broke off with no finish reason, so nothing ran; try again", ErrInference)
	}
	return fmt.Errorf("%w: the reply ended with the reason %q, so nothing ran; try again", ErrInference, c.quote(r.finish))
}

// program returns what to run for a whole reply, or else ErrNoCode.
func (c *chat) program(r *reply, tools names) (string, error) {
	code, err := extract(r.text.String(), tools, r.calledCode(tools)...)
	if err != nil {
		return "", fmt.Errorf("%w that is safe to run: %w; try again", ErrNoCode, err)
	}
	if code = withoutStandIns(code, tools); code != "" {
		return withEcho(code), nil
	}
	said := strings.Join(readDocument(r.text.String(), false).loose, " ") + r.refusal.String()
	if said = c.quote(said); said != "" {
		return "", fmt.Errorf("%w; reword the task. It said: %s", ErrNoCode, said)
	}
	return "", fmt.Errorf("%w; try again, or reword the task", ErrNoCode)
}

// quote makes the server's words fit for an error: without the key, on one short line.
func (c *chat) quote(said string) string {
	if c.Key != "" {
		escaped, _ := json.Marshal(c.Key)
		for _, form := range []string{c.Key, string(escaped[1 : len(escaped)-1]), url.QueryEscape(c.Key)} {
			said = strings.ReplaceAll(said, form, "[key]")
		}
	}
	return head(oneLine(said), 300)
}

// watchedBody is a reply's body, with a limit on its size and on the wait for each read.
type watchedBody struct {
	body       io.Reader
	watchdog   *time.Timer
	maxSilence time.Duration
	total      int
	ending     bool
}

func (w *watchedBody) Read(p []byte) (int, error) {
	if w.total > maxStreamBytes {
		return 0, errors.New("it sent 64 MiB without ending")
	}
	if !w.ending {
		w.watchdog.Reset(w.maxSilence)
		defer w.watchdog.Stop() // a slow reader of the code is no stall
	}
	n, err := w.body.Read(p)
	w.total += n
	return n, err
}

// awaitUsage gives the server a last moment to send the usage.
func (w *watchedBody) awaitUsage() {
	if !w.ending {
		w.ending = true
		w.watchdog.Reset(min(usageWait, w.maxSilence))
	}
}
