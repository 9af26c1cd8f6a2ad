package mcptools

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/google/shlex"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// stopWait is how long a server has to end once its input is closed, and again after SIGTERM.
const stopWait = time.Second

// inherited are the only variables of brz's own that a server gets. Any other could be a secret.
var inherited = []string{"HOME", "LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER"}

// watchScript leads the server's process group, and ends it when brz's pipe closes. That works even if brz is killed.
const watchScript = `trap '' TERM; read -r _; kill -TERM 0; sleep 1; kill -KILL 0`

// process is a server that speaks on its standard input and output.
type process struct {
	sdk.IOTransport
	watcher *exec.Cmd
	ended   chan struct{}
	log     tail
}

func startProcess(e entry) (_ *process, err error) {
	server, err := e.command()
	if err != nil {
		return nil, err
	}
	p := &process{watcher: exec.Command("/bin/sh", "-c", watchScript), ended: make(chan struct{})}
	p.watcher.Env, p.watcher.SysProcAttr = []string{"PATH=/usr/bin:/bin"}, &syscall.SysProcAttr{Setpgid: true}
	if _, err := p.watcher.StdinPipe(); err != nil { // it stays open until Wait
		return nil, err
	}
	if err := p.watcher.Start(); err != nil {
		return nil, err
	}
	output, writer := io.Pipe()
	server.Stdout, server.Stderr, server.WaitDelay = writer, &p.log, stopWait
	server.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: p.watcher.Process.Pid}
	if p.Writer, err = server.StdinPipe(); err == nil {
		err = server.Start()
	}
	if err != nil {
		p.kill()
		return nil, err
	}
	go func() {
		if err := server.Wait(); err != nil {
			fmt.Fprintf(&p.log, "(%v)", err)
		}
		close(p.ended)
		_ = writer.Close()
	}()
	p.Reader, p.MaxLineLength = onlyMessages(output, &p.log), maxMessageBytes
	return p, nil
}

func (e entry) command() (*exec.Cmd, error) {
	words := []string{e.Command}
	if _, err := exec.LookPath(e.Command); err != nil && len(e.Args) == 0 { // some apps take the whole line as the command
		if split, err := shlex.Split(e.Command); err == nil && len(split) > 0 {
			words = split
		}
	}
	for _, arg := range e.Args {
		words = append(words, string(arg))
	}
	if path := e.Env["PATH"]; path != "" && !strings.Contains(words[0], "/") {
		for folder := range strings.SplitSeq(string(path), ":") {
			if found, err := exec.LookPath(folder + "/" + words[0]); err == nil {
				words[0] = found
				break
			}
		}
	}
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir, cmd.Env = e.Cwd, []string{} // nil would mean all
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	for name, value := range e.Env {
		cmd.Env = append(cmd.Env, name+"="+string(value))
	}
	return cmd, cmd.Err
}

// onlyMessages sets aside the banners and logs that servers print by mistake, for which the SDK would hang up.
func onlyMessages(output io.ReadCloser, log io.Writer) io.ReadCloser {
	messages, writer := io.Pipe()
	go func() {
		defer output.Close()
		lines := bufio.NewScanner(output)
		for lines.Buffer(nil, maxMessageBytes); lines.Scan(); {
			line, to := bytes.TrimSpace(lines.Bytes()), log
			if bytes.HasPrefix(line, []byte("{")) && bytes.Contains(line, []byte(`"jsonrpc"`)) {
				to = writer
			}
			_, _ = fmt.Fprintf(to, "%s\n", line) // once nobody reads, the server can still write as it ends
		}
		writer.CloseWithError(cmp.Or(lines.Err(), io.EOF))
	}()
	return messages
}

// stop ends the server and all that it started, as gently as it allows.
func (p *process) stop() {
	_ = p.Writer.Close()
	_ = p.Reader.Close()
	if !closedWithin(p.ended, stopWait) {
		_ = syscall.Kill(-p.watcher.Process.Pid, syscall.SIGTERM)
		closedWithin(p.ended, stopWait)
	}
	p.kill()
}

func closedWithin(done <-chan struct{}, wait time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(wait):
		return false
	}
}

func (p *process) kill() {
	_ = syscall.Kill(-p.watcher.Process.Pid, syscall.SIGKILL) // the group is ours until the watcher is waited for
	_ = p.watcher.Wait()
}

// tail keeps the end of what a server logs.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(data []byte) (int, error) {
	const kept = 2000
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, data...)
	t.text = t.text[max(len(t.text)-kept, 0):]
	return len(data), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(string(t.text))
}
