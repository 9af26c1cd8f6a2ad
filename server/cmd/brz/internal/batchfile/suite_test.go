package batchfile_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestBatchFile(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "batchfile")
}
