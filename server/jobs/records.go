package jobs

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/blast-radius-zero/brz/server/api"
)

// This file is the stored format, which docs/scaling.md describes. A change that an earlier release
// would misread takes a new version, and every fixture in specs/fleet/testdata must still open.
const (
	formatHeader  = "Brz-Format"
	formatVersion = "1"
	chunkRuns     = 100 // few enough to spread a job over workers
)

const (
	jobStream    = "BRZ_JOBS"
	dataStream   = "BRZ_JOB_DATA"
	ticketStream = "BRZ_JOB_TICKETS"
)

func streamConfigs() []jetstream.StreamConfig {
	return []jetstream.StreamConfig{
		{Name: jobStream, Subjects: []string{"brz.job.>"}},
		{Name: dataStream, Subjects: []string{"brz.data.>"}},
		{Name: ticketStream, Subjects: []string{"brz.ticket.>"}, Retention: jetstream.WorkQueuePolicy},
	}
}

// address is a subject, and the stream that keeps it.
type address struct{ stream, subject string }

// ownerOf hashes an API key's name into one token of a subject, so that no name can hold a wildcard or reach another's subjects.
func ownerOf(caller string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(caller))) }

func ticketsOf(owner string) address { return address{ticketStream, "brz.ticket." + owner} }

// jobKey identifies a job, and gives the subjects of its records.
type jobKey struct{ owner, id string }

func (k jobKey) record() address { return address{jobStream, "brz.job." + k.owner + "." + k.id} }
func (k jobKey) data(rest string) address {
	return address{dataStream, "brz.data." + k.owner + "." + k.id + "." + rest}
}
func (k jobKey) chunk(index int) address    { return k.data("chunk." + strconv.Itoa(index)) }
func (k jobKey) part(b blob, i int) address { return k.data("blob." + b.Name + "." + strconv.Itoa(i)) }

const chargeInfix = ".bytes."

func (k jobKey) charge(size string) address {
	return address{jobStream, k.record().subject + chargeInfix + size}
}

// An id starts with the time of its job's expiry, so that a key's jobs can be counted without reading them.
var idForm = regexp.MustCompile(`^([0-9a-f]{10})[0-9a-f]{24}$`)

func newID(expires time.Time) string {
	random := make([]byte, 12)
	_, _ = rand.Read(random) // never fails
	return fmt.Sprintf("%010x%x", expires.Unix(), random)
}

// expiryOf returns a time long past for what is not an id.
func expiryOf(id string) time.Time {
	var seconds int64
	if match := idForm.FindStringSubmatch(id); match != nil {
		seconds, _ = strconv.ParseInt(match[1], 16, 64) // the form allows only digits
	}
	return time.Unix(seconds, 0).UTC()
}

// jobRecord is written first, and again with Accepted once all the rest is stored.
type jobRecord struct {
	Accepted    bool      `json:"accepted"`
	Caller      string    `json:"caller"`
	CreatedAt   time.Time `json:"created_at"`
	Total       int       `json:"total"`
	ResultBytes int64     `json:"result_bytes"`
	Shared      blob      `json:"shared"`           // an api.BatchRequest without its runs
	Charged     bool      `json:"charged,omitzero"` // it counts against Config.KeyBytes; one that an earlier release accepted does not
}

// ticket asks any gateway to run a chunk. JetStream delivers it again until one acknowledges it.
type ticket struct {
	Job   string `json:"job"`
	Chunk int    `json:"chunk"`
	Runs  blob   `json:"runs"` // a list of api.BatchRun
}

// chunkRecord is all that has happened to a chunk. Each version replaces exactly the one that its
// writer read, so of two gateways that ran the same runs, only one can record their results.
type chunkRecord struct {
	Holder      string     `json:"holder,omitzero"`      // a random id of the one attempt that may go on
	Attempts    int        `json:"attempts,omitzero"`    // since the last new result; see settle
	Unconfirmed int        `json:"unconfirmed,omitzero"` // attempts whose containers nobody saw gone
	Segments    []segment  `json:"segments,omitempty"`   // the results so far, in order
	Failed      bool       `json:"failed,omitzero"`      // some run was given up
	Rest        *api.Error `json:"rest,omitzero"`        // the result of the runs that will never have a segment
}

// segment is the results of some consecutive runs.
type segment struct {
	Runs    int  `json:"runs"`
	Results blob `json:"results"` // a list of api.BatchResult
}

// blob is JSON of any size, in as many messages as it takes.
type blob struct {
	Name  string `json:"name"`
	Parts int    `json:"parts"`
	Bytes int    `json:"bytes"`
}
