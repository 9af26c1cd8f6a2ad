package sandbox

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const sigkill = 9

// report gathers what the supervisor says of one run. It trusts none of it: the order of the
// frames, every cap and every name is checked here.
type report struct {
	profile *Profile
	output  *output

	started bool
	exited  *exited
	done    *done
	// abandoned says that the verdict is the host's, and the container of no more use.
	abandoned bool

	files     []File
	omitted   []string
	fileBytes int64
	missing   int64 // of the last file
}

// add takes the next frame. Once it returns an error, or done is set, there are no more.
func (r *report) add(f frame) error {
	running := r.started && r.exited == nil
	switch {
	case f.kind == frameRefused && !r.started:
		return invalid("files", "%.1200s", strings.ToValidUTF8(string(f.payload), "?"))
	case f.kind == frameStarted && !r.started:
		r.started = true
		return nil
	case (f.kind == frameStdout || f.kind == frameStderr) && running:
		if !r.output.add(f.kind == frameStderr, f.payload) {
			r.abandon(exited{OutputLimited: true})
		}
		return nil
	case f.kind == frameExited && running:
		r.exited = new(exited)
		return f.decode(r.exited)
	case f.kind == frameFile && r.exited != nil:
		return r.addFile(f)
	case f.kind == frameData && len(f.payload) > 0 && int64(len(f.payload)) <= r.missing:
		last := &r.files[len(r.files)-1]
		last.Content = append(last.Content, f.payload...)
		r.missing -= int64(len(f.payload))
		return nil
	case f.kind == frameDone && r.exited != nil:
		return r.finish(f)
	}
	return fmt.Errorf("%w: a frame %q out of turn", errGarbage, f.kind)
}

func (r *report) addFile(f frame) error {
	var header fileHeader
	if err := f.decode(&header); err != nil {
		return err
	}
	if header.Size < 0 || header.Size > r.profile.Files-r.fileBytes ||
		len(r.files)+len(r.omitted) == MaxFiles || len(header.Name) > 4*maxNameBytes {
		return fmt.Errorf("%w: files past the limit", errGarbage)
	}
	r.dropUnfit()
	r.files = append(r.files, File{Name: header.Name, Content: make([]byte, 0, header.Size)})
	r.fileBytes, r.missing = r.fileBytes+header.Size, header.Size
	return nil
}

// dropUnfit omits the last file if it was cut short, or if its name is not safe to pass on.
// A name that was not UTF-8 arrives with U+FFFD in it.
func (r *report) dropUnfit() {
	if len(r.files) == 0 {
		return
	}
	last := r.files[len(r.files)-1]
	if r.missing > 0 || nameProblem(last.Name) != "" || strings.ContainsRune(last.Name, '\uFFFD') {
		r.files, r.omitted, r.missing = r.files[:len(r.files)-1], append(r.omitted, last.Name), 0
	}
}

func (r *report) finish(f frame) error {
	var last done
	if err := f.decode(&last); err != nil {
		return err
	}
	r.dropUnfit()
	if err := checkNames(r.files); err != nil {
		return fmt.Errorf("%w: %w", errGarbage, err)
	}
	slices.SortFunc(r.files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	r.omitted = append(r.omitted, last.Omitted...)
	r.omitted = r.omitted[:min(len(r.omitted), MaxFiles)]
	for i, name := range r.omitted {
		r.omitted[i] = fmt.Sprintf("%.255s", name)
	}
	r.done = &last
	return nil
}

// abandon ends the report with the host's own verdict. The container is then killed.
func (r *report) abandon(verdict exited) {
	verdict.Code, verdict.StateLost = -sigkill, true
	r.exited, r.done, r.abandoned = &verdict, &done{}, true
}

func (r *report) result() Result {
	end := r.exited
	result := Result{
		Status: StatusOK, ExitCode: end.Code & 0xFF,
		TimedOut: end.TimedOut, OutputLimited: end.OutputLimited, OOMKilled: end.OOMKilled,
		Files: r.files, FilesOmitted: r.omitted,
		Duration: seconds(end.Seconds), CPU: seconds(end.CPUSeconds), PeakMemory: max(0, end.PeakMemory),
	}
	if end.Code < 0 {
		result.ExitCode, result.Signal = -1, signalName(-end.Code)
	}
	switch {
	case end.TimedOut:
		result.Status, result.ExitCode = StatusTimeout, -1
	case end.OutputLimited:
		result.Status = StatusOutputLimit
	case end.Code == -sigkill && end.OOMKilled:
		result.Status = StatusMemoryLimit
	case end.Code < 0:
		result.Status = StatusKilled
	case result.ExitCode != 0:
		result.Status = StatusError
	}
	return result
}

func seconds(count float64) time.Duration {
	return time.Duration(min(max(0, count), 1e9) * float64(time.Second))
}

// signalName goes by Linux's numbers, whatever the host is.
func signalName(number int) string {
	names := strings.Fields(`HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT
		CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS`)
	if number < 1 || number > len(names) {
		return "SIG" + strconv.Itoa(number)
	}
	return "SIG" + names[number-1]
}
