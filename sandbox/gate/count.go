package gate

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/blast-radius-zero/brz/sandbox/internal/docker"
)

// reserve refuses a container past the cap. It counts those that the engine lists and those
// that other gates are about to create, each of which holds a lock on a file of its container's name.
//
// The lock file is always taken first, and a name's file only while it is held. No gate waits for
// a name's file that another holds, so two gates cannot deadlock.
func reserve(ctx context.Context, cli docker.Client, lockFile, name string, limit int) (release func(), err error) {
	turn, err := lock(lockFile, syscall.LOCK_EX)
	if err != nil {
		return nil, err
	}
	defer turn.Close()

	folder := lockFile + ".d"
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	// These come first: a gate that ends after this has left its container for the listing.
	reserved, err := lockedNames(folder)
	if err != nil {
		return nil, err
	}
	listed, err := cli.Owners(ctx)
	if err != nil {
		return nil, err
	}
	names := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(reserved, maps.Keys(listed)))))
	if slices.Contains(names, name) {
		return nil, refuse("the name %s is in use", name)
	}
	if len(names) >= limit {
		return nil, refuse("%d containers exist, which is the cap", len(names))
	}
	reservation, err := lock(filepath.Join(folder, name), syscall.LOCK_EX)
	return func() { _ = reservation.Close() }, err
}

// lockedNames lists the files that a live gate holds, and deletes the others.
func lockedNames(folder string) (names []string, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		file, err := lock(path, syscall.LOCK_EX|syscall.LOCK_NB)
		switch {
		case errors.Is(err, syscall.EWOULDBLOCK):
			names = append(names, entry.Name())
		case err != nil:
			return nil, err
		default:
			_, _ = os.Remove(path), file.Close()
		}
	}
	return names, nil
}

func lock(path string, how int) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), how); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
