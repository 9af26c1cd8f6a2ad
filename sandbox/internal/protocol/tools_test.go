package protocol

import (
	"bufio"
	"bytes"
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("Tool calls from a supervisor that has been taken over", func() {
	// follow returns the calls that were passed on. None is ever answered.
	follow := func(offered bool, frames ...string) (taken []string, err error) {
		var request Request
		ended := make(chan struct{})
		defer close(ended)
		if offered {
			request.Tools = &Tools{AtOnce: 2, Bytes: 100, OpenBytes: 400, Take: func(name string, arguments []byte) (func(context.Context) Answer, error) {
				taken = append(taken, name+string(arguments))
				return func(context.Context) Answer { <-ended; return Answer{} }, nil
			}}
		}
		conn := &Conn{frames: bufio.NewReader(bytes.NewReader(framed(append(append([]string{"S"}, frames...), "X{}", "D{}")...)))}
		_, err = conn.Run(context.Background(), request, nil)
		return taken, err
	}
	const call, dropFirst = "T\x00f\n{}", "U\x00\x00\x00\x01"
	large := "T\x00" + strings.Repeat("x", 300)

	It("are put together from their pieces", func() {
		Expect(follow(true, "T\x01f\n{", "T\x00}", dropFirst, dropFirst, call)).To(Equal([]string{"f{}", "f{}"}))
	})

	DescribeTable("break the protocol", func(offered bool, passedOn int, frames ...string) {
		taken, err := follow(offered, frames...)
		Expect(err).To(MatchError(ErrBroken))
		Expect(taken).To(HaveLen(passedOn))
	},
		Entry("in a run with no tools", false, 0, call),
		Entry("if one is dropped there", false, 0, dropFirst),
		Entry("after the exit", true, 0, "X{}", call),
		Entry("if one is empty", true, 0, "T"),
		Entry("if one's pieces pass the size", true, 0, "T\x01"+large[2:], large),
		Entry("if too many are open, dropped or not", true, 2, call, dropFirst, call, call),
		Entry("if those that are open are too large together", true, 1, large, large),
		Entry("if an answer comes from inside", true, 0, "A"),
	)
})
