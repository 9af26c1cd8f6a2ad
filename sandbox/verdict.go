package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/blast-radius-zero/brz/sandbox/internal/protocol"
)

// run has the container run a request. If the supervisor falls silent or dies in a way that has only one
// explanation, the reply has the host's own verdict. Any other failure is an error.
func (c *container) run(ctx context.Context, request protocol.Request, out *output) (*protocol.Reply, error) {
	if started, _ := ctx.Value(onStartKey{}).(func()); started != nil {
		started()
	}
	reply, err := c.conn.Run(ctx, request, out.add)
	if refusal, refused := errors.AsType[protocol.Refusal](err); refused {
		return reply, invalid("files", "%s", refusal)
	}
	if err != nil {
		err = c.diagnose(reply, err, request.Cell != nil)
	}
	if err != nil {
		return reply, unavailable("lost the container %s (%w); try again, and if it recurs check the Docker engine", c.name, err)
	}
	return reply, nil
}

// errNeverStarted marks a container that failed before the program began, so that another may take its place.
var errNeverStarted = errors.New("the container failed before the program began")

// diagnose explains why the conversation broke off. It returns nil if it has put a verdict in the reply.
func (c *container) diagnose(reply *protocol.Reply, err error, inSession bool) error {
	late, running := errors.Is(err, os.ErrDeadlineExceeded), reply.State == protocol.Running
	verdict := protocol.Exit{Seconds: time.Since(reply.Started).Seconds()}
	switch {
	case errors.Is(err, protocol.ErrBroken), errors.Is(err, os.ErrClosed):
		return err
	case reply.State == protocol.Sent && !inSession && late: // another container will do no better on a hung engine
		return cmp.Or(c.pingEngine(), errNeverStarted)
	case reply.State == protocol.Sent && !inSession:
		return errNeverStarted
	case late && running:
		verdict.TimedOut = true
	case late || !closedWithin(c.exited, c.clientExitWait()):
		return errors.New("it stopped answering")
	case c.exitCode == killedExit && running:
		verdict.OOMKilled = c.profile.gVisor // there the memory kill takes gVisor's kernel, and PID 1 with it
	default:
		return fmt.Errorf("it ended with exit code %d: %.300q", c.exitCode, c.stderr.LastLine())
	}
	// An engine that hangs or dies looks the same, and the program must not be blamed for that.
	if err := c.pingEngine(); err != nil {
		return err
	}
	reply.Abandon(verdict)
	return nil
}

// pingEngine returns nil if the engine answers at all.
func (c *container) pingEngine() error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*c.clientExitWait())
	defer cancel()
	_, err := c.cli.Exists(ctx, c.name)
	return err
}

// result turns a reply into a result that lacks only the output and the hint.
func (c *container) result(reply *protocol.Reply, queued time.Duration) Result {
	end := reply.Exit
	result := Result{
		Status: StatusOK, ExitCode: end.Code & 0xFF,
		TimedOut: end.TimedOut, OutputLimited: end.OutputLimited || end.Truncated, OOMKilled: end.OOMKilled, FilesOmitted: reply.Omitted,
		Duration: seconds(end.Seconds), Queued: queued, CPU: seconds(end.CPUSeconds), PeakMemory: max(0, end.PeakMemory),
		Container: c.name, Image: c.image, Exception: (*Exception)(reply.Exception),
	}
	for _, display := range reply.Displays {
		result.Outputs = append(result.Outputs, Output(display))
	}
	for _, file := range reply.Files {
		result.Files = append(result.Files, File{file.Name, file.Content})
	}
	if end.Code < 0 {
		result.ExitCode, result.Signal = -1, signalName(-end.Code)
	}
	switch {
	case end.MemoryLimited:
		result.Status, result.ExitCode, result.OOMKilled, result.TimedOut = StatusMemoryLimit, -1, true, false
	case end.TimedOut:
		result.Status, result.ExitCode, result.CPULimited = StatusTimeout, -1, end.CPULimited
	case end.OutputLimited:
		result.Status = StatusOutputLimit
	case end.Code == -protocol.SIGKILL && end.OOMKilled:
		result.Status = StatusMemoryLimit
	case end.Code < 0:
		result.Status = StatusKilled
	case result.ExitCode != 0:
		result.Status = StatusError
	default:
		result.Completed, result.Hint = end.Completed, strayHint(reply.Strays)
	}
	if end.DisplaysOmitted {
		result.Hint = strings.TrimSpace(result.Hint + " " + outputsHint)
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
