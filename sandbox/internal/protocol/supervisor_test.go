package protocol

import (
	"context"
	"os"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox/internal/docker"
	"github.com/blast-radius-zero/brz/sandbox/internal/guest"
)

// realSupervisor starts a container of the default image, which removes itself when the spec ends.
func realSupervisor() *Conn {
	GinkgoHelper()
	clientIn, to, err := os.Pipe()
	Expect(err).NotTo(HaveOccurred())
	from, clientOut, err := os.Pipe()
	Expect(err).NotTo(HaveOccurred())
	run := docker.Invocation{
		Profile: docker.Profile{Memory: 128 << 20, CPUs: 0.5, Processes: 64, WorkSize: 1 << 20, TmpSize: 1 << 20, ShmSize: 1 << 20},
		ImageID: "brz-default", Container: "brz-protocol-" + time.Now().Format("150405.000000"),
	}
	client := docker.CLI{"docker"}.Command(context.Background(), run.Args()...)
	client.Stdin, client.Stdout, client.Stderr = clientIn, clientOut, GinkgoWriter
	Expect(client.Start()).To(Succeed())
	Expect([]error{clientIn.Close(), clientOut.Close()}).To(HaveEach(Succeed()))
	conn := NewConn(to, from, Limits{Output: 1 << 10, Transfer: time.Minute})
	DeferCleanup(func() {
		conn.Close()
		Expect(client.Wait()).To(Succeed())
	})
	setup := guest.Setup{Env: map[string]string{"PYTHON_CPU_COUNT": "1"}, Preload: []string{}, Output: 1 << 10}
	Expect(conn.Start(guest.Script(setup, nil), time.Minute, nil)).NotTo(BeEmpty())
	return conn
}

var _ = Describe("The supervisor", Label("docker"), func() {
	It("stops a call only for an interrupt with that call's id", func(ctx context.Context) {
		conn := realSupervisor()
		exitCodeAfter := func(f frame, sleep string) int {
			cell := Request{Cell: new("import time; print(end='.'); time.sleep(" + sleep + ")"), Timeout: 60, Live: true}
			reply, err := conn.Run(ctx, cell, func(stderr bool, _ []byte) {
				if !stderr {
					conn.write(time.Minute, f)
				}
			})
			Expect(err).NotTo(HaveOccurred())
			return reply.Exit.Code
		}
		Expect(exitCodeAfter(frame{kind: kindInterrupt, id: 1}, "50")).To(Equal(1))
		Expect(exitCodeAfter(frame{kind: kindInterrupt, id: 1}, "0.5")).To(BeZero(), "a late interrupt")
		Expect(exitCodeAfter(frame{kind: kindData, id: 3}, "0.5")).To(BeZero(), "another kind of frame")
	})
})
