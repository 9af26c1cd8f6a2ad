package mcp

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

const (
	// maxEnvelope is the most of a request that may stay in memory once its room is given back.
	maxEnvelope = 16 << 10
	// maxInnerTokens bounds JSON that came as text, which the budget did not count. It holds the most files that a run takes.
	maxInnerTokens = 16_000
	// againTimes is how many times their size arguments count for when they are read back.
	againTimes = 2
)

// call is a tool call's arguments, as JSON.
type call struct {
	raw      []byte        // until they are first decoded
	spool    *budget.Spool // after that, for another try
	detached bool          // the SDK has no copy
}

type callKey struct{}

// detach takes the arguments out of a large message. The SDK would keep several copies of them until the
// call ends, and so the request would have to keep its room for as long.
func detach(ctx context.Context, message []byte) (context.Context, []byte) {
	if len(message) <= maxEnvelope {
		return ctx, message
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(message))
	for {
		if token, err := decoder.ReadToken(); err != nil || decoder.StackDepth() == 0 {
			return ctx, message // the SDK says what is wrong
		} else if token.Kind() == '"' && decoder.StackDepth() == 2 && decoder.StackPointer() == "/params/arguments" {
			break
		}
	}
	value, err := decoder.ReadValue()
	if err != nil || len(message)-len(value) > maxEnvelope {
		return ctx, message
	}
	end := int(decoder.InputOffset())
	start := end - len(value)
	return context.WithValue(ctx, callKey{}, &call{raw: message[start:end], detached: true}), slices.Concat(message[:start], []byte("{}"), message[end:])
}

// take returns the JSON, and keeps none of a large one in memory.
func (c *call) take(ctx context.Context) (raw []byte, err error) {
	account := budget.Of(ctx)
	if !c.detached {
		return c.raw, nil
	}
	if c.spool == nil {
		raw, c.raw, c.spool = c.raw, nil, account.NewSpool()
		_, _ = c.spool.Write(raw) // a spool takes all
		return raw, nil
	}
	account.TrimBody(0)
	if err := account.HoldBody(ctx, againTimes*c.spool.Size()); err != nil {
		return nil, err
	}
	return c.spool.Bytes()
}

// forwarding returns a context whose run gives back the body's room once it is passed on, if nothing else has the body.
func (c *call) forwarding(ctx context.Context) context.Context {
	if !c.detached {
		return ctx
	}
	return budget.Forwarding(ctx)
}

// decode reads the arguments strictly, but for slips whose meaning is certain.
func decode[Arguments any](ctx context.Context, c *call) (arguments Arguments, err error) {
	raw, err := c.take(ctx)
	if err != nil || len(raw) == 0 || string(raw) == "null" {
		return arguments, err
	}
	var value any
	if err = wire.Decode(raw, &arguments); err == nil || json.Unmarshal(raw, &value) != nil {
		return arguments, err
	}
	if raw, err = wire.Encode(mend(value, reflect.TypeFor[Arguments](), new(maxInnerTokens))); err != nil {
		return arguments, err
	}
	var mended Arguments
	err = wire.Decode(raw, &mended)
	return mended, err
}

// mend undoes what clients and models do to a value that is not a string: they send it as JSON text, one item
// in place of a list, or an object in place of a list of NAME=value.
func mend(value any, want reflect.Type, tokens *int) any {
	if text, ok := value.(string); ok && want.Kind() != reflect.String {
		value = fromText(text, tokens)
	}
	object, isObject := value.(map[string]any)
	switch {
	case value == nil:
	case want.Kind() == reflect.Struct && isObject:
		for _, field := range reflect.VisibleFields(want) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); object[name] != nil {
				object[name] = mend(object[name], field.Type, tokens)
			}
		}
	case want == reflect.TypeFor[[]string]() && isObject:
		pairs := []any{}
		for _, name := range slices.Sorted(maps.Keys(object)) {
			text, isText := object[name].(string)
			if encoded, _ := wire.Encode(object[name]); !isText { // it came as JSON
				text = string(encoded)
			}
			pairs = append(pairs, fmt.Sprint(name, "=", text))
		}
		return pairs
	case want.Kind() == reflect.Slice:
		items, isList := value.([]any)
		if !isList {
			items = []any{value}
		}
		for i := range items {
			items[i] = mend(items[i], want.Elem(), tokens)
		}
		return items
	}
	return value
}

// fromText returns the JSON value that the text spells, nothing for a blank one, or else the text.
func fromText(text string, tokens *int) (value any) {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	count, err := wire.CountTokens(wire.Bytes(text))
	if *tokens -= count; err != nil || *tokens < 0 || json.Unmarshal(wire.Bytes(text), &value) != nil {
		return text
	}
	return value
}
