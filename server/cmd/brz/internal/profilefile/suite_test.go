package profilefile_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestProfileFile(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "profilefile")
}
