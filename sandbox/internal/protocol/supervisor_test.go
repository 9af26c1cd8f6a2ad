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

func inGroup(code string) Request {
	return Request{Files: []File{{"main.py", int64(len(code)), []byte(code)}}, Timeout: 60, Wipe: true, HoldStart: true}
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

	DescribeTable("ends a group, and drops the rest,", func(ctx context.Context, first Request) {
		conn := realSupervisor()
		begun, err := conn.SendGroup(ctx, []Request{first, inGroup("print('dropped')")})
		Expect(begun, err).To(Equal(1))
		_, _ = conn.Run(ctx, first, func(bool, []byte) {})
		var printed []byte
		Expect(conn.Run(ctx, inGroup("print('next')"), func(_ bool, piece []byte) { printed = append(printed, piece...) })).Error().NotTo(HaveOccurred())
		Expect(string(printed)).To(Equal("next\n"))
	},
		Entry("after a slow run", inGroup("import time; time.sleep(0.11)")),
		Entry("during a long run", inGroup("import time; time.sleep(1)")),
		Entry("after a run that has changed the container", inGroup("import os; os.setpriority(os.PRIO_PROCESS, 1, 5)")),
	)

	It("makes a group's runs in order", func(ctx context.Context) {
		conn, group := realSupervisor(), []Request{inGroup("print(end='a')"), inGroup("print(end='b')")}
		Eventually(func() (printed string, err error) { // a busy machine may cut one short
			begun, err := conn.SendGroup(ctx, group)
			for _, request := range group[:begun] {
				_, err = conn.Run(ctx, request, func(_ bool, piece []byte) { printed += string(piece) })
			}
			return printed, err
		}, time.Minute).Should(Equal("ab"))
	})
})
