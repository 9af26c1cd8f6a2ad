package jobs

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

const (
	// How long an operation waits for NATS to come back. A caller soon gets 503, while
	// work in the background waits out a long outage rather than lose its results.
	requestRetryTime    = time.Second
	backgroundRetryTime = time.Hour

	partBytes    = 512 << 10 // of a blob in one message: half of what NATS takes by default
	headersBytes = 512       // left for a message's headers, on a server that takes less
)

var (
	errMissing     = errors.New("a stored record is missing")
	errChanged     = errors.New("another gateway changed the record")
	errNotAccepted = errors.New("the job is still being stored")
	errFormat      = api.Errorf(api.CodeUnavailable, "this job is stored in a format that this release does not read; upgrade the gateway")
)

// store reads and writes records. Each operation is safe to repeat.
type store struct {
	*connection
	retryTime time.Duration
}

// do repeats an operation while NATS is away. Any answer from NATS is final.
func (s store) do(ctx context.Context, at address, operation func(context.Context, jetstream.Stream) error) error {
	for began := time.Now(); ; {
		err := s.call(ctx, at.stream, operation)
		if err == nil || isFinal(err) || time.Since(began) >= s.retryTime || !pause(ctx, 200*time.Millisecond) {
			return err
		}
	}
}

func isFinal(err error) bool {
	_, refused := errors.AsType[*jetstream.APIError](err)
	return refused || errors.Is(err, nats.ErrMaxPayload) || errors.Is(err, nats.ErrConnectionClosed)
}

// pause reports false if the context ended first.
func pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}

func (s store) publish(ctx context.Context, at address, data []byte, option jetstream.PublishOpt) (version uint64, err error) {
	err = s.do(ctx, at, func(ctx context.Context, _ jetstream.Stream) error {
		message := &nats.Msg{Subject: at.subject, Data: data, Header: nats.Header{formatHeader: {formatVersion}}}
		receipt, err := s.js.PublishMsg(ctx, message, option)
		if err == nil {
			version = receipt.Sequence
		}
		return err
	})
	return version, err
}

// putBytes replaces the given version, 0 standing for none, or else returns errChanged.
func (s store) putBytes(ctx context.Context, at address, data []byte, replaces uint64) (version uint64, err error) {
	version, err = s.publish(ctx, at, data, jetstream.WithExpectLastSequencePerSubject(replaces))
	refusal, refused := errors.AsType[*jetstream.APIError](err)
	conflicts := []jetstream.ErrorCode{jetstream.JSErrCodeStreamWrongLastSequence, jetstream.JSErrCodeStreamWrongLastSequenceConstant}
	if !refused || !slices.Contains(conflicts, refusal.ErrorCode) {
		return version, err
	}
	// It may be this very write, stored by a try whose receipt was lost.
	stored, version, err := s.getBytes(ctx, at)
	if errors.Is(err, errMissing) || (err == nil && !bytes.Equal(stored, data)) {
		return 0, errChanged
	}
	return version, err
}

func (s store) getBytes(ctx context.Context, at address) (data []byte, version uint64, err error) {
	var message *jetstream.RawStreamMsg
	err = s.do(ctx, at, func(ctx context.Context, stream jetstream.Stream) (err error) {
		message, err = stream.GetLastMsgForSubject(ctx, at.subject)
		return err
	})
	switch {
	case errors.Is(err, jetstream.ErrMsgNotFound):
		return nil, 0, errMissing
	case err != nil:
		return nil, 0, err
	case message.Header.Get(formatHeader) != formatVersion:
		return nil, 0, errFormat
	}
	return message.Data, message.Sequence, nil
}

func (s store) put(ctx context.Context, at address, record any, replaces uint64) (version uint64, err error) {
	data, err := wire.Encode(record)
	if err != nil {
		return 0, err
	}
	return s.putBytes(ctx, at, data, replaces)
}

func (s store) get(ctx context.Context, at address, record any) (version uint64, err error) {
	data, version, err := s.getBytes(ctx, at)
	if err != nil {
		return 0, err
	}
	return version, json.Unmarshal(data, record)
}

// putBlob stores a value under a new name. It counts for nothing until a record points at it.
func (s store) putBlob(ctx context.Context, job jobKey, value any) (blob, error) {
	spool := budget.Of(ctx).NewSpool()
	defer spool.Close()
	if err := wire.Write(spool, value); err != nil {
		return blob{}, err
	}
	b := blob{Name: rand.Text()[:16], Bytes: int(spool.Size())}
	data, part := spool.Reader(), make([]byte, min(b.Bytes, partBytes, max(int(s.conn.MaxPayload())-headersBytes, headersBytes)))
	for left := b.Bytes; left > 0; left -= len(part) {
		part = part[:min(left, len(part))]
		if _, err := io.ReadFull(data, part); err != nil {
			return blob{}, err
		}
		if _, err := s.putBytes(ctx, job.part(b, b.Parts), part, 0); err != nil {
			return blob{}, err
		}
		b.Parts++
	}
	return b, nil
}

// getBlob needs room for the blob's bytes.
func (s store) getBlob(ctx context.Context, job jobKey, b blob, value any) error {
	data := make([]byte, 0, b.Bytes)
	for i := range b.Parts {
		part, _, err := s.getBytes(ctx, job.part(b, i))
		if err != nil {
			return err
		}
		data = append(data, part...)
	}
	return wire.DecodeStored(data, value)
}

func (s store) enqueue(ctx context.Context, owner string, t ticket) error {
	data, err := wire.Encode(t)
	if err == nil {
		_, err = s.publish(ctx, ticketsOf(owner), data, jetstream.WithMsgID(fmt.Sprint(t.Job, ".", t.Chunk)))
	}
	return err
}

// count takes a pattern that ends in a wildcard, and counts the stored messages by what stands for it in their subjects.
func (s store) count(ctx context.Context, pattern address) (counts map[string]uint64, err error) {
	counts = map[string]uint64{}
	err = s.do(ctx, pattern, func(ctx context.Context, stream jetstream.Stream) error {
		info, err := stream.Info(ctx, jetstream.WithSubjectFilter(pattern.subject))
		if err != nil {
			return err
		}
		for subject, count := range info.State.Subjects {
			counts[subject[len(pattern.subject)-1:]] = count
		}
		return nil
	})
	return counts, err
}

// list is count without the numbers.
func (s store) list(ctx context.Context, pattern address) ([]string, error) {
	counts, err := s.count(ctx, pattern)
	return slices.Collect(maps.Keys(counts)), err
}

// purge deletes one message at a time, because NATS 2.9 goes on counting the bytes of a
// filtered purge against its limit until it restarts.
func (s store) purge(ctx context.Context, pattern address) (err error) {
	for next := uint64(1); err == nil; {
		err = s.do(ctx, pattern, func(ctx context.Context, stream jetstream.Stream) error {
			message, err := stream.GetMsg(ctx, next, jetstream.WithGetMsgSubject(pattern.subject))
			if err != nil {
				return err
			}
			if err := deleteMessage(ctx, stream, message.Sequence); err != nil {
				return err
			}
			next = message.Sequence + 1
			return nil
		})
	}
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil
	}
	return err
}

func deleteMessage(ctx context.Context, stream jetstream.Stream, sequence uint64) error {
	// An unsuccessful deletion is of a message that has gone meanwhile.
	if err := stream.DeleteMsg(ctx, sequence); !errors.Is(err, jetstream.ErrMsgDeleteUnsuccessful) {
		return err
	}
	return nil
}

// remove deletes a job. Its tickets are dropped as they come up.
func (s store) remove(ctx context.Context, job jobKey) error {
	for _, pattern := range []address{job.record(), job.data(">"), job.charge("*")} {
		if err := s.purge(ctx, pattern); err != nil {
			return err
		}
	}
	return nil
}
