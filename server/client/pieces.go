package client

import (
	"io"

	"github.com/blast-radius-zero/brz/server/internal/budget"
)

// pieces is JSON that lies here and there in a spool. One can be a part of many others, with no copy.
type pieces struct {
	spool *budget.Spool
	spans []span
}

type span struct{ start, size int64 }

// spooled encodes a plain value, whose parts are each a [pieces.splice] from the same spool.
func spooled(spool *budget.Spool, value any) *pieces {
	p := &pieces{spool: spool}
	_ = requests.Write(p, value) // a plain value has JSON, and a spool takes anything
	return p
}

// splice is the part that stands for these pieces in a value for [spooled].
func (p *pieces) splice(w io.Writer) error {
	whole := w.(*pieces) //nolint:forcetypeassert // see above
	whole.spans = append(whole.spans, p.spans...)
	return nil
}

func (p *pieces) Write(data []byte) (int, error) {
	start, size := p.spool.Size(), int64(len(data))
	if last := len(p.spans) - 1; last >= 0 && p.spans[last].start+p.spans[last].size == start {
		p.spans[last].size += size
	} else {
		p.spans = append(p.spans, span{start, size})
	}
	return p.spool.Write(data)
}

func (p *pieces) Size() (size int64) {
	for _, span := range p.spans {
		size += span.size
	}
	return size
}

func (p *pieces) Reader() io.Reader {
	var readers []io.Reader
	for _, span := range p.spans {
		readers = append(readers, io.NewSectionReader(p.spool, span.start, span.size))
	}
	return io.MultiReader(readers...)
}
