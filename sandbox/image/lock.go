package image

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

// lock makes one user's builds take turns, across processes, so that none repeats or undoes
// another's work. It calls waiting once if it has to wait.
func lock(ctx context.Context, waiting func()) (unlock func(), err error) {
	folder, err := os.UserCacheDir()
	if err != nil || os.MkdirAll(folder, 0o700) != nil {
		folder = os.TempDir()
	}
	path := filepath.Join(folder, fmt.Sprintf("brz-image-%d.lock", os.Getuid()))
	file, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	unlock = func() { _ = file.Close() }
	waiting = sync.OnceFunc(waiting)
	for {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return unlock, nil
		}
		if errors.Is(err, syscall.EWOULDBLOCK) {
			waiting()
			select {
			case <-time.After(200 * time.Millisecond):
				continue
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		unlock()
		return nil, err
	}
}
