package mcp

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/internal/budget"
)

// The bounds on kept files, over all callers.
const (
	keptFor      = 10 * time.Minute
	maxKeptRuns  = 256
	maxKeptBytes = 1 << 30
)

var keptID = regexp.MustCompile(`^run-[a-z2-7]{12}$`)

var errNotKept = fmt.Errorf("that run's files are not here: they are kept for up to %g minutes, and only by the server that answered; "+
	"run the code again in a session, which keeps its files", keptFor.Minutes())

// kept holds the files of runs that had no session, which their results could only name.
type kept struct {
	account func() *budget.Account // of no key, so that kept files never get a key's requests refused

	mu   sync.Mutex
	runs []*keptRun // oldest first
}

// keptRun has its files as a tar archive, so that not even their names stay in memory.
type keptRun struct {
	id, caller string
	archive    *budget.Spool
	expiry     *time.Timer
}

// newKept uses the budget of the gateway whose backend this is, if there is one. A gateway is made after its handlers.
func newKept(backend any) *kept {
	return &kept{account: sync.OnceValue(func() *budget.Account {
		return cmp.Or(budget.Behind(backend), budget.New(budget.Config{})).Open("")
	})}
}

// add returns the id under which the files are kept.
func (k *kept) add(ctx context.Context, files []sandbox.File) (string, error) {
	run := &keptRun{id: "run-" + strings.ToLower(rand.Text()[:12]), caller: sandbox.Caller(ctx), archive: k.account().NewSpool()}
	archive := tar.NewWriter(run.archive)
	for _, file := range files {
		if err := archive.WriteHeader(&tar.Header{Name: file.Name, Size: int64(len(file.Content))}); err != nil {
			run.archive.Close()
			return "", err
		}
		_, _ = archive.Write(file.Content) // a spool takes all
	}
	_ = archive.Close()

	k.mu.Lock()
	defer k.mu.Unlock()
	run.expiry = time.AfterFunc(keptFor, func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.drop(run)
	})
	k.runs = append(k.runs, run)
	for next := k.excess(); next != nil; next = k.excess() {
		k.drop(next)
	}
	if !slices.Contains(k.runs, run) {
		return "", errors.New("the server has no room to keep it; use a session")
	}
	return run.id, nil
}

// excess returns the run that must go if too much is kept: the oldest of the caller that has the most. It needs the lock.
func (k *kept) excess() *keptRun {
	var total int64
	shares := map[string]int64{}
	for _, run := range k.runs {
		size := run.archive.Size()
		total += size
		shares[run.caller] += size + maxKeptBytes/maxKeptRuns // so that many small runs weigh too
	}
	if len(k.runs) == 0 || len(k.runs) <= maxKeptRuns && total <= maxKeptBytes && k.account().CheckBacklog() == nil {
		return nil
	}
	return slices.MaxFunc(k.runs, func(a, b *keptRun) int { return cmp.Compare(shares[a.caller], shares[b.caller]) })
}

// drop needs the lock.
func (k *kept) drop(run *keptRun) {
	run.expiry.Stop()
	run.archive.Close()
	k.runs = slices.DeleteFunc(k.runs, func(other *keptRun) bool { return other == run })
}

func (k *kept) dropAll() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for len(k.runs) > 0 {
		k.drop(k.runs[0])
	}
}

// find returns the caller's own run.
func (k *kept) find(ctx context.Context, id string) (*keptRun, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	i := slices.IndexFunc(k.runs, func(run *keptRun) bool { return run.id == id && run.caller == sandbox.Caller(ctx) })
	if i < 0 {
		return nil, errNotKept
	}
	return k.runs[i], nil
}

func (r *keptRun) ListFiles(context.Context) (files []sandbox.FileInfo, err error) {
	for archive := tar.NewReader(r.archive.Reader()); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		} else if err != nil {
			return nil, errNotKept // it was dropped meanwhile
		}
		files = append(files, sandbox.FileInfo{Name: header.Name, Size: header.Size})
	}
}

func (r *keptRun) GetFile(_ context.Context, name string) (io.ReadCloser, int64, error) {
	for archive := tar.NewReader(r.archive.Reader()); ; {
		header, err := archive.Next()
		if err != nil {
			return nil, 0, sandbox.ErrNoFile
		}
		if header.Name == name {
			return io.NopCloser(archive), header.Size, nil
		}
	}
}
