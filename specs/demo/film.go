package main

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"math"
	"time"
)

// film makes a small GIF of screenshots: few colours, no dithering, and in each frame only what changed.
type film struct {
	frames []*image.RGBA
	holds  []time.Duration
}

func (f *film) add(frame image.Image, hold time.Duration) {
	pixels := image.NewRGBA(frame.Bounds())
	draw.Draw(pixels, pixels.Rect, frame, image.Point{}, draw.Src)
	f.frames, f.holds = append(f.frames, pixels), append(f.holds, hold)
}

// thin drops every other brief frame.
func (f *film) thin() {
	var kept film
	for i, frame := range f.frames {
		if i%2 == 0 || f.holds[i] >= 500*time.Millisecond {
			kept.frames, kept.holds = append(kept.frames, frame), append(kept.holds, f.holds[i])
		}
	}
	*f = kept
}

func (f *film) encode() ([]byte, error) {
	palette, indexOf := f.palette(127)
	unchanged := uint8(len(palette))
	palette = append(palette, color.Transparent)
	bounds := f.frames[0].Rect
	animation := gif.GIF{Config: image.Config{ColorModel: palette, Width: bounds.Dx(), Height: bounds.Dy()}}

	shown := bytes.Repeat([]byte{unchanged}, bounds.Dx()*bounds.Dy())
	for n, frame := range f.frames {
		whole, patch := image.NewPaletted(bounds, palette), image.NewPaletted(bounds, palette)
		changed := image.Rectangle{}
		for i := range shown {
			x, y := i%bounds.Dx(), i/bounds.Dx()
			whole.Pix[i], patch.Pix[i] = indexOf[frame.RGBAAt(x, y)], unchanged
			if whole.Pix[i] != shown[i] {
				patch.Pix[i], changed = whole.Pix[i], changed.Union(image.Rect(x, y, x+1, y+1))
			}
		}
		shown = whole.Pix
		if changed.Empty() {
			changed = image.Rect(0, 0, 1, 1)
		}
		animation.Image = append(animation.Image, smaller(whole.SubImage(changed), patch.SubImage(changed)))
		animation.Delay = append(animation.Delay, int(f.holds[n]/(10*time.Millisecond)))
	}
	var encoded bytes.Buffer
	err := gif.EncodeAll(&encoded, &animation)
	return encoded.Bytes(), err
}

// smaller picks what compresses better. After a scroll, that is the whole picture rather than the difference.
func smaller(a, b image.Image) *image.Paletted {
	var first, second bytes.Buffer
	_, _ = gif.Encode(&first, a, nil), gif.Encode(&second, b, nil) // a picture that fails here fails in EncodeAll too
	if second.Len() < first.Len() {
		a = b
	}
	return a.(*image.Paletted)
}

// palette repeatedly takes the colour that is worst served so far, by its distance and its frequency.
func (f *film) palette(size int) (palette color.Palette, indexOf map[color.RGBA]uint8) {
	counts, distances := map[color.RGBA]float64{}, map[color.RGBA]float64{}
	for _, frame := range f.frames {
		for i := 0; i < len(frame.Pix); i += 4 {
			counts[color.RGBA{frame.Pix[i], frame.Pix[i+1], frame.Pix[i+2], frame.Pix[i+3]}]++
		}
	}
	for colour := range counts {
		distances[colour] = 1000
	}
	indexOf = map[color.RGBA]uint8{}
	for index := range size {
		var worst color.RGBA
		var most float64
		for colour, count := range counts {
			if need := distances[colour] * math.Sqrt(count); need > most {
				worst, most = colour, need
			}
		}
		palette = append(palette, worst)
		for c := range counts {
			distance := math.Hypot(math.Hypot(float64(c.R)-float64(worst.R), float64(c.G)-float64(worst.G)), float64(c.B)-float64(worst.B))
			if distance < distances[c] {
				distances[c], indexOf[c] = distance, uint8(index)
			}
		}
	}
	return palette, indexOf
}
