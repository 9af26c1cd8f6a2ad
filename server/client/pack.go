package client

import (
	"cmp"
	"context"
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
	runs        []packedRun
}

type packedRun struct {
	json                    wire.Part
	sharesCode, sharesFiles bool
	maxWait                 time.Duration // a request has that of its first run
	maxWaitMS               *api.Whole
	listen                  func(sandbox.Event) error
	unsendable              error // why JSON cannot carry it. The server gets a run that it refuses in its place
}

// packs yields the programs a request at a time. A gateway with a large body
// packs them all first, so that it has none of them in memory while they run.
func packs(ctx context.Context, programs iter.Seq[sandbox.Program]) iter.Seq[*pack] {
	account := budget.Of(ctx)
	if release := account.TakeOver(); release != nil {
		defer release()
		packer, all := newPacker(account), []*pack{} // its spool is closed with the account
		for group := range groups(ctx, programs) {
			all = append(all, packer.pack(group))
		}
		return slices.Values(all)
	}
	return func(yield func(*pack) bool) {
		for group := range groups(ctx, programs) {
			pack := newPacker(account).pack(group)
			more := yield(pack)
			if pack.spool.Close(); !more {
				return
			}
		}
	}
}

// packer puts code and files that repeat in its spool once, even where they must travel many times.
// Otherwise a body whose thousand runs share them could take a thousand times its size on disk.
type packer struct {
	spool *budget.Spool
	codes map[string]wire.Part
	files map[filesID]packedFiles
}

// filesID is the same for programs that have the very same slice.
type filesID struct {
	first *sandbox.File
	count int
}

type packedFiles struct {
	json wire.Part
	err  error
}

func newPacker(account *budget.Account) *packer {
	return &packer{account.NewSpool(), map[string]wire.Part{}, map[filesID]packedFiles{}}
}

func (p *packer) pack(g group) *pack {
	sharedCode, sharedFiles := g.code.shared().value, g.files.shared().value
	all := &pack{spool: p.spool, code: p.addCode(sharedCode), files: p.addFiles(sharedFiles).json, filesSize: filesSize(sharedFiles)}
	for _, program := range g.programs {
		run := packedRun{maxWait: program.MaxWait, listen: program.Listener()}
		if program.Code != "" && slices.ContainsFunc(program.Files, sandbox.File.IsMain) {
			// It must be refused, and would not be if its code were the shared one. This gets the same words.
			program.Code, program.Files = "#", []sandbox.File{{Name: sandbox.MainFile}}
		} else {
			run.sharesCode = sharedCode != "" && program.Code == sharedCode && program.Command == ""
			run.sharesFiles = len(sharedFiles) > 0 && sameFiles(program.Files, sharedFiles)
		}
		p.addRun(&run, program)
		all.runs = append(all.runs, run)
	}
	return all
}

// addRun encodes what the run does not share.
func (p *packer) addRun(run *packedRun, program sandbox.Program) {
	code, files := p.addCode(program.Code), p.addFiles(program.Files)
	if run.sharesCode {
		code = nil
	}
	if run.sharesFiles {
		files.json = nil
	}
	program.Code, program.Files = "", nil
	rest, err := newRun(program)
	run.maxWaitMS, run.unsendable = rest.MaxWaitMS, cmp.Or(err, files.err)
	if len(program.Tools) > 0 {
		run.unsendable = &sandbox.InputError{Field: "tools", Reason: "a batch takes none; run this program by itself"}
	}
	if run.unsendable != nil {
		run.sharesCode, run.sharesFiles = false, false
		run.json = spooled(p.spool, api.Input{TimeoutMS: new(api.Whole(0))}).splice
		return
	}
	run.json = spooled(p.spool, struct {
		Code  wire.Part `json:"code,omitzero"`
		Files wire.Part `json:"files,omitzero"`
		api.Program
	}{code, files.json, rest.Program}).splice
}

func (p *packer) addCode(code string) wire.Part {
	if code != "" && p.codes[code] == nil {
		p.codes[code] = spooled(p.spool, code).splice
	}
	return p.codes[code]
}

func (p *packer) addFiles(files []sandbox.File) packedFiles {
	if len(files) == 0 {
		return packedFiles{}
	}
	id := filesID{&files[0], len(files)}
	if _, done := p.files[id]; !done {
		run, err := newRun(sandbox.Program{Files: files})
		p.files[id] = packedFiles{spooled(p.spool, run.Files).splice, err}
	}
	return p.files[id]
}

// request is the [api.BatchRequest] for those of the pack's runs.
func (p *pack) request(runs []packedRun) encoded {
	request := struct {
		Runs  []wire.Part `json:"runs"`
		Code  wire.Part   `json:"code,omitzero"`
		Files wire.Part   `json:"files,omitzero"`
		api.BatchRequest
	}{BatchRequest: api.BatchRequest{MaxWaitMS: runs[0].maxWaitMS, StreamResults: true}}
	for _, run := range runs {
		if request.Runs = append(request.Runs, run.json); run.sharesCode {
			request.Code = p.code
		}
		if run.sharesFiles {
			request.Files = p.files
		}
	}
	return spooled(p.spool, request)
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
