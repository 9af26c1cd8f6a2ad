package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/mcp/internal/picture"
)

// maxImageMemory is what all the images of one result may take to decode, and so bounds the time too.
// It is what the budget allows the largest answer.
const maxImageMemory = 192 << 20

var errNoRoom = errors.New("this result has no room for another image")

// pendingImage waits in a spool until the request has room to decode it.
type pendingImage struct {
	plan  picture.Plan
	spool *budget.Spool
	shown picture.Shown
	err   error // why it is not shown
}

// planImages shares a result's room among images. What a small one leaves of its share goes to the larger ones.
func planImages(ctx context.Context, contents [][]byte) []*pendingImage {
	images, order := make([]*pendingImage, len(contents)), []int{}
	for i := range contents {
		if images[i] = (&pendingImage{err: errNoRoom}); i < maxImages {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(len(contents[a]), len(contents[b])) })
	room, memory := maxImageBytes, int64(maxImageMemory)
	for done, i := range order {
		image, share := images[i], room/(len(order)-done)
		if image.plan, image.err = picture.Inspect(contents[i], share); image.err != nil {
			continue
		}
		switch need := image.plan.Memory + int64(len(contents[i])); {
		case need > maxImageMemory:
			image.err = picture.ErrTooLarge
		case need > memory:
			image.err = errNoRoom
		default:
			room, memory = room-image.plan.MaxBytes, memory-need
			image.spool = budget.Of(ctx).NewSpool()
			_, _ = image.spool.Write(contents[i]) // a spool takes all
		}
	}
	return images
}

// fitImages gives up the room of the backend's answer for room to decode in, so the caller must have let go of that answer.
func fitImages(ctx context.Context, images []*pendingImage) error {
	var memory int64
	for _, image := range images {
		if image.err == nil {
			memory += image.plan.Memory + image.spool.Size()
		}
	}
	if err := budget.Of(ctx).HoldAnswer(ctx, memory/2); err != nil { // an answer may take twice its room
		return err
	}
	for _, image := range images {
		if image.err != nil {
			continue
		}
		content, err := image.spool.Bytes()
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		image.shown, image.err = image.plan.Fit(content)
		image.spool.Close()
	}
	return nil
}

// content returns the image, or nothing.
func (i *pendingImage) content() []sdk.Content {
	if i.err != nil {
		return nil
	}
	return []sdk.Content{&sdk.ImageContent{Data: i.shown.Content, MIMEType: i.shown.MediaType}}
}

// note goes after the file's size.
func (i *pendingImage) note() string {
	switch {
	case i.err != nil:
		return ", not shown: " + i.err.Error()
	case !i.plan.Fits:
		return fmt.Sprintf(", shown at %d by %d pixels", i.shown.Size.X, i.shown.Size.Y)
	}
	return ""
}
