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
	chunkRuns     = 100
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

// place is a subject, and the stream that keeps it.
type place struct{ stream, subject string }

// ownerOf makes a subject's token of a key's name. No subject of one key can be spelt by another.
func ownerOf(caller string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(caller))) }

func ticketsOf(owner string) place { return place{ticketStream, "brz.ticket." + owner} }

// name is where a job is kept.
type name struct{ owner, id string }

func (n name) record() place { return place{jobStream, "brz.job." + n.owner + "." + n.id} }
func (n name) data(rest string) place {
	return place{dataStream, "brz.data." + n.owner + "." + n.id + "." + rest}
}
func (n name) chunk(index int) place    { return n.data("chunk." + strconv.Itoa(index)) }
func (n name) part(b blob, i int) place { return n.data("blob." + b.Name + "." + strconv.Itoa(i)) }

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
	Shared      blob      `json:"shared"` // an api.BatchRequest without its runs
}

// ticket asks any gateway to run a chunk. JetStream offers it again until one acknowledges it.
type ticket struct {
	Job   string `json:"job"`
	Chunk int    `json:"chunk"`
	Runs  blob   `json:"runs"` // a list of api.BatchRun
}

// chunkRecord is all that has happened to a chunk. Each version replaces exactly the one that its
// writer read, so of two gateways that ran the same runs, only one can record their results.
type chunkRecord struct {
	Holder      string     `json:"holder,omitzero"`      // the attempt that may go on
	Attempts    int        `json:"attempts,omitzero"`    // since the last result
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
