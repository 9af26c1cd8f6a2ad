// Package picture makes an image that a program wrote fit to show to a model.
//
// The image is hostile: a few kilobytes can claim gigabytes of pixels, or hours of decoding.
// So [Inspect] first says what it would cost, from the bytes alone, and the caller decides.
package picture

import (
	"bytes"
	"errors"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"net/http"

	"golang.org/x/image/webp"
)

const (
	// MaxSide is the most pixels that Claude's API takes on a side, once a conversation has many images.
	MaxSide = 2000

	// maxSourceSide keeps the decoders' buffers for one row small.
	maxSourceSide = 1 << 16
	// maxScans bounds the passes over a JPEG, each of which takes only a few bytes to ask for. Encoders write about ten.
	maxScans = 40
	// fixedMemory covers rows, tables and the compressor.
	fixedMemory = 3 << 20
	// webpTrees is the most that a lossless WebP's Huffman trees can take, whatever its size.
	webpTrees = 136 << 20
)

// The media types that clients show.
const (
	typePNG  = "image/png"
	typeJPEG = "image/jpeg"
	typeGIF  = "image/gif"
	typeWebP = "image/webp"
)

var decoders = map[string]struct {
	config func(io.Reader) (image.Config, error)
	image  func(io.Reader) (image.Image, error)
}{
	typePNG:  {png.DecodeConfig, png.Decode},
	typeJPEG: {jpeg.DecodeConfig, jpeg.Decode},
	typeGIF:  {gif.DecodeConfig, gif.Decode},
	typeWebP: {webp.DecodeConfig, webp.Decode},
}

// Why an image is not shown.
var (
	ErrDamaged  = errors.New("it is not a valid image")
	ErrTooLarge = errors.New("it has too many pixels; save it smaller, or with a lower dpi")
)

// Is reports whether the content starts as an image of a kind that clients show.
func Is(content []byte) bool {
	_, known := decoders[http.DetectContentType(content)]
	return known
}

// Plan is how one image will be made to fit.
type Plan struct {
	Memory   int64 // the most that [Plan.Fit] allocates
	MaxBytes int   // the most that it returns
	Fits     bool  // as it is

	mediaType string
}

// Inspect plans to bring the image within [MaxSide] and the limit in bytes. It decodes no pixels.
func Inspect(content []byte, limit int) (Plan, error) {
	plan := Plan{mediaType: http.DetectContentType(content), MaxBytes: limit}
	decoder, known := decoders[plan.mediaType]
	if !known {
		return Plan{}, ErrDamaged
	}
	config, err := decoder.config(bytes.NewReader(content))
	if err != nil || min(config.Width, config.Height) < 1 || plan.mediaType == typeJPEG && bytes.Count(content, startOfScan) > maxScans {
		return Plan{}, ErrDamaged
	}
	side := max(config.Width, config.Height)
	if side > maxSourceSide {
		return Plan{}, ErrTooLarge
	}
	if plan.Fits = side <= MaxSide && len(content) <= limit; plan.Fits {
		plan.MaxBytes = len(content)
	}
	if plan.unread() {
		return plan, nil
	}
	const block = 32 // JPEG and WebP round the sides up
	plan.Memory = fixedMemory + int64(config.Width+block)*int64(config.Height+block)*bytesPerPixel(plan.mediaType, content)
	if plan.mediaType == typeWebP {
		plan.Memory += webpTrees + 2*int64(len(content))
	}
	if !plan.Fits {
		factor := firstFactor(side)
		plan.Memory += fixedMemory + int64(limit) + int64(config.Width/factor+1)*int64(config.Height/factor+1)*shrunkBytesPerPixel
	}
	return plan, nil
}

// unread reports whether the image passes on its header alone. Checking a WebP could cost too much.
func (p Plan) unread() bool { return p.Fits && p.mediaType == typeWebP }

// JPEG's markers, which cannot appear in its compressed data.
var startOfScan, progressive = []byte{0xff, 0xda}, []byte{0xff, 0xc2}

// bytesPerPixel is the most that Go's decoder takes.
func bytesPerPixel(mediaType string, content []byte) int64 {
	switch {
	case mediaType == typePNG && bytes.HasPrefix(content[12:], []byte("IHDR")):
		depth, interlaced := content[24], content[28] != 0
		size := int64(4) // a later chunk can give any kind an alpha channel
		if depth > 8 {
			size *= 2
		}
		if interlaced {
			size *= 2
		}
		return size
	case mediaType == typeGIF:
		return 2
	case mediaType == typeJPEG && !bytes.Contains(content, progressive):
		return 8
	default:
		return 24
	}
}

// Shown is an image that fits.
type Shown struct {
	Content   []byte
	MediaType string
	Size      image.Point // zero if the content is the original
}

// Fit takes the content that was inspected. It decodes even one that fits: a model's API refuses
// a whole conversation, from then on, for one damaged image in it.
func (p Plan) Fit(content []byte) (Shown, error) {
	if p.unread() {
		return Shown{Content: content, MediaType: p.mediaType}, nil
	}
	decoded, err := decoders[p.mediaType].image(bytes.NewReader(content))
	switch {
	case err != nil || decoded.Bounds().Empty():
		return Shown{}, ErrDamaged
	case p.Fits:
		return Shown{Content: content, MediaType: p.mediaType}, nil
	}
	return shrinkToFit(decoded, p.MaxBytes)
}
