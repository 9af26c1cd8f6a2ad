package hostfiles_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestHostFiles(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "hostfiles")
}
