package client

import (
	"bytes"
	"context"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// pack is a group whose programs are JSON in a spool. Any of its runs can be sent from there, any number of times.
type pack struct {
	spool       *budget.Spool
	code, files wire.Part // those that the runs may share
	filesSize   int
	maxWait     time.Duration
	maxWaitMS   *api.Whole
	runs        []packedRun
}

type packedRun struct {
	json                    wire.Part
	sharesCode, sharesFiles bool
	listen                  func(sandbox.Event) error
	unsendable              error // why JSON cannot carry it. The server gets a run that it refuses in its place
}

// packs yields the programs a request at a time. A gateway with a large body
// packs them all first, so that it has none of them in memory while they run.
func packs(ctx context.Context, programs iter.Seq[sandbox.Program]) iter.Seq[*pack] {
	each := func(yield func(*pack) bool) {
		for group := range groups(ctx, programs) {
			if !yield(newPack(ctx, group)) {
				return
			}
		}
	}
	if release := budget.Of(ctx).TakeOver(); release != nil {
		defer release()
		return slices.Values(slices.Collect(each))
	}
	return each
}

func newPack(ctx context.Context, g group) *pack {
	shared := sandbox.Program{Code: g.code.shared().value, Files: g.files.shared().value, MaxWait: g.programs[0].MaxWait}
	common, filesErr := newRun(shared)
	p := &pack{spool: budget.Of(ctx).NewSpool(), filesSize: filesSize(shared.Files), maxWait: shared.MaxWait, maxWaitMS: common.MaxWaitMS}
	p.code, p.files = p.add(common.Code), p.add(common.Files)
	for _, program := range g.programs {
		run := packedRun{listen: program.Listener()}
		if program.Code != "" && slices.ContainsFunc(program.Files, sandbox.File.IsMain) {
			// It must be refused, and would not be if its code were the shared one. This gets the same words.
			program.Code, program.Files = "#", []sandbox.File{{Name: sandbox.MainFile}}
		} else {
			run.sharesCode = shared.Code != "" && program.Code == shared.Code && program.Command == ""
			run.sharesFiles = len(shared.Files) > 0 && sameFiles(program.Files, shared.Files)
		}
		if run.sharesCode {
			program.Code = ""
		}
		if run.sharesFiles {
			program.Files = nil
		}
		own, err := newRun(program)
		if err == nil && run.sharesFiles {
			err = filesErr
		}
		if len(program.Tools) > 0 {
			err = &sandbox.InputError{Field: "tools", Reason: "a batch takes none; run this program by itself"}
		}
		if err != nil {
			own.Program, run = api.Program{Input: api.Input{TimeoutMS: new(api.Whole(0))}}, packedRun{unsendable: err}
		}
		run.json = p.add(own.Program)
		p.runs = append(p.runs, run)
	}
	return p
}

// add puts the value's JSON in the spool. Its part can be written only to [pieces].
func (p *pack) add(value any) wire.Part {
	section := p.spool.Add(func(w io.Writer) { _ = requests.Write(w, value) }) // only plain values come here
	return func(w io.Writer) error {
		body := w.(*pieces) //nolint:forcetypeassert // see above
		*body = append(*body, section)
		return nil
	}
}

// request is the [api.BatchRequest] for those of the pack's runs.
func (p *pack) request(runs []packedRun) encoded {
	request := struct {
		Runs  []wire.Part `json:"runs"`
		Code  wire.Part   `json:"code,omitzero"`
		Files wire.Part   `json:"files,omitzero"`
		api.BatchRequest
	}{BatchRequest: api.BatchRequest{MaxWaitMS: p.maxWaitMS, StreamResults: true}}
	for _, run := range runs {
		if request.Runs = append(request.Runs, run.json); run.sharesCode {
			request.Code = p.code
		}
		if run.sharesFiles {
			request.Files = p.files
		}
	}
	body := new(pieces)
	_ = wire.Write(body, request) // as in add
	return body
}

// pieces is a request's body that leaves its large values where they lie.
type pieces []*io.SectionReader

func (p *pieces) Write(data []byte) (int, error) {
	*p = append(*p, io.NewSectionReader(bytes.NewReader(bytes.Clone(data)), 0, int64(len(data))))
	return len(data), nil
}

func (p *pieces) Size() (size int64) {
	for _, piece := range *p {
		size += piece.Size()
	}
	return size
}

func (p *pieces) Reader() io.Reader {
	var readers []io.Reader
	for _, piece := range *p {
		readers = append(readers, io.NewSectionReader(piece.Outer()))
	}
	return io.MultiReader(readers...)
}

// sharesRefused reports whether a request was refused for what all of its runs have in common.
func (p *pack) sharesRefused(refusal *sandbox.InputError, runs []packedRun) bool {
	return !slices.ContainsFunc(runs, func(run packedRun) bool {
		switch refusal.Field {
		case "code":
			return !run.sharesCode
		case "files":
			return !run.sharesFiles
		case "body":
			return !run.sharesFiles || p.filesSize <= groupBytes
		default:
			return true
		}
	})
}
