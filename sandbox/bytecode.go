package sandbox

import (
	"bytes"
	"crypto/sha256"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/blast-radius-zero/brz/sandbox/internal/guest"
)

// bytecode is the supervisor as one image's Python compiled it, before any program had run there.
type bytecode struct {
	file string // where it outlasts the process, after its checksum; "" for nowhere

	mu    sync.Mutex
	image string
	code  []byte
}

// get returns nil unless the image has compiled this very supervisor.
func (b *bytecode) get(image string) []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.image != image {
		b.image, b.code = image, nil
		saved, _ := os.ReadFile(b.file) // without it, the container compiles
		if len(saved) > sha256.Size && bytes.Equal(saved[:sha256.Size], checksum(image, saved[sha256.Size:])) {
			b.code = saved[sha256.Size:]
		}
	}
	return b.code
}

func (b *bytecode) set(image string, code []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.image, b.code = image, code
	writeCache(b.file, slices.Concat(checksum(image, code), code))
}

// writeCache does nothing for the file "". A failure only costs the next process some time, since it ignores half a file.
func writeCache(file string, content []byte) {
	if file != "" {
		_ = os.MkdirAll(filepath.Dir(file), 0o700)
		_ = os.WriteFile(file, content, 0o600)
	}
}

func checksum(image string, code []byte) []byte {
	sum := sha256.Sum256(slices.Concat([]byte(image), guest.Sources(), code))
	return sum[:]
}
