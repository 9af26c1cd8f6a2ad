package httpio

import (
	"cmp"
	"context"
	"fmt"

	"github.com/blast-radius-zero/brz/sandbox"
)

// baseLimit holds stdin as base64, the code, and JSON's own punctuation.
const baseLimit = sandbox.MaxStdinBytes*4/3 + 8<<20

// bodyLimit returns the largest body allowed. For a size that every profile allows, it spares the
// backend the question and returns baseLimit. A negative size means that it is not known.
func (s *State) bodyLimit(ctx context.Context, size int64) (int64, error) {
	if s.info == nil || (size >= 0 && size <= baseLimit) {
		return baseLimit, nil
	}
	info, err := s.info(ctx)
	limit := int64(baseLimit)
	for _, profile := range info.Profiles {
		files, stdin := min(profile.Files, 2<<30), min(profile.Stdin, 2<<30) // capped, since a worker could claim any limit
		// Stdin may be text in very short lines, whose ends take twice the room in JSON.
		limit = max(limit, baseLimit+files*4/3+max(0, stdin-sandbox.MaxStdinBytes)*2)
	}
	return min(limit, cmp.Or(s.maxBody, limit)), err
}

func overLimit(limit int64) error {
	reason := fmt.Sprintf("is over the limit of %d bytes; send fewer or smaller files, or less stdin (GET /v1/info has each profile's limit)", limit)
	return &sandbox.InputError{Field: "body", Reason: reason, TooLarge: true}
}
