package image

import (
	"cmp"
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
// another's work. It calls waiting once if it has to wait. Closing the file unlocks.
func lock(ctx context.Context, waiting func()) (*os.File, error) {
	folder, err := os.UserCacheDir()
	if err != nil || os.MkdirAll(folder, 0o700) != nil {
		folder = os.TempDir()
	}
	path := filepath.Join(folder, fmt.Sprintf("brz-image-%d.lock", os.Getuid()))
	file, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	waiting = sync.OnceFunc(waiting)
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) { // a blocking flock could not be cancelled
		if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
			return file, nil
		} else if !errors.Is(err, syscall.EWOULDBLOCK) {
			break
		}
		waiting()
	}
	return nil, errors.Join(cmp.Or(ctx.Err(), err), file.Close())
}
