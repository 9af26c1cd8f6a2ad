package mcp

import (
	"bytes"
	"context"
	"fmt"
	"strconv"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/mcp/internal/picture"
)

// delivery is what becomes of a result's files. It holds none of the backend's answer.
type delivery struct {
	files  []delivered // the first few, and any other that is shown
	more   int         // how many others there are
	images []*pendingImage
	room   int // for attachments

	holder string // the session or the kept run that has the files which are remote
	lost   error  // why there is none
}

type delivered struct {
	name, mediaType string
	size            int
	saving          string // what came of saving it
	resource        sdk.Content
	image           *pendingImage
	remote          bool // neither saved nor whole in the result
}

// deliver saves each file or attaches it. It keeps the others, unless a session has them.
func (t *tools) deliver(ctx context.Context, files []sandbox.File, sessionID string) *delivery {
	var pictures [][]byte
	for _, file := range files {
		if picture.Is(file.Content) {
			pictures = append(pictures, file.Content)
		}
	}
	d := &delivery{holder: sessionID, images: planImages(ctx, pictures), room: maxAttachedBytes - maxLinkBytes}
	images, places := d.images, maxAttached
	var remote []sandbox.File
	for i, file := range files {
		f := delivered{name: file.Name, mediaType: mediaType(file), size: len(file.Content)}
		saved := t.saveFile(file, &f)
		if picture.Is(file.Content) {
			f.image, images = images[0], images[1:]
		} else if !saved && places > 0 && i < maxListed && d.attach(file, &f) {
			places--
		}
		shown := f.image != nil && f.image.err == nil
		whole := f.size == 0 || f.resource != nil || shown && f.image.plan.Fits
		if f.remote = !saved && !whole; f.remote {
			remote = append(remote, file)
		}
		if i < maxListed || shown {
			d.files = append(d.files, f)
		} else {
			d.more++
		}
	}
	if sessionID == "" && len(remote) > 0 {
		d.holder, d.lost = t.kept.add(ctx, remote)
	}
	d.room += maxLinkBytes
	return d
}

// maxLinkBytes is the part of maxAttachedBytes that files leave for links.
const maxLinkBytes = 2 << 10

func (t *tools) saveFile(file sandbox.File, f *delivered) (saved bool) {
	if t.save == nil {
		return false
	}
	path, err := t.save(file)
	if f.saving = ", saved as " + strconv.Quote(path); err != nil {
		f.saving = ", not saved: " + err.Error()
	}
	return err == nil
}

func mediaType(file sandbox.File) string {
	file.Content = file.Content[:min(len(file.Content), 512)] // all that is looked at
	return api.NewResult(sandbox.Result{Files: []sandbox.File{file}}).Files[0].MediaType
}

// attach makes a file a part of the result, if it fits.
func (d *delivery) attach(file sandbox.File, f *delivered) bool {
	if f.size == 0 || f.size > d.room {
		return false
	}
	encoded := api.NewFiles([]sandbox.File{file})[0]
	resource := &sdk.EmbeddedResource{Resource: &sdk.ResourceContents{URI: fileURI("", "work/"+file.Name), MIMEType: f.mediaType}}
	if encoded.Encoding == "utf8" {
		resource.Resource.Text = encoded.Content
	} else {
		resource.Resource.Blob, resource.Annotations = bytes.Clone(file.Content), forUser
	}
	size := len(encoded.Content) + len(resource.Resource.URI)
	if size > d.room {
		return false
	}
	f.resource, d.room = resource, d.room-size
	return true
}

var forUser = &sdk.Annotations{Audience: []sdk.Role{"user"}}

// finish fits the images, and returns what is attached and the words on the files.
func (d *delivery) finish(ctx context.Context) (attached []sdk.Content, words string, err error) {
	if err := fitImages(ctx, d.images); err != nil {
		return nil, "", err
	}
	var notes []string
	var links []sdk.Content
	fetchable := false
	for _, f := range d.files {
		note := fmt.Sprintf("%d bytes%s", f.size, f.saving)
		switch {
		case f.resource != nil:
			attached = append(attached, f.resource)
		case f.image != nil:
			attached, note = append(attached, f.image.content()...), note+f.image.note()
		case f.remote:
			note += ", too much to attach"
		}
		if f.remote && d.lost != nil {
			note += ", and " + d.lost.Error()
		} else if uri := fileURI(d.holder, f.name); f.remote {
			note, fetchable = note+", at "+uri, true
			if d.room -= len(uri) + len(f.name); d.room >= 0 && len(links) < maxAttached {
				links = append(links, &sdk.ResourceLink{URI: uri, Name: f.name, MIMEType: f.mediaType, Size: new(int64(f.size)), Annotations: forUser})
			}
		}
		notes = append(notes, fmt.Sprintf("%q (%s)", f.name, note))
	}
	list, unlisted := shortList(notes, d.more, maxListBytes)
	words = join([]section{
		{"", list},
		when(fetchable, readName+" reads a brz:// address, and the user's app can download it."),
		when(unlisted > 0 && d.holder != "", readName+" lists the files at "+fileURI(d.holder, "")),
	})
	return append(attached, links...), words, nil
}
