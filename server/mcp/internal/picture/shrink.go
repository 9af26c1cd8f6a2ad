package picture

import (
	"image"
	"image/draw"
	"image/jpeg"
	"image/png"
	"io"
)

// shrunkBytesPerPixel covers the first shrunk image and all its halves.
const shrunkBytesPerPixel = 6

func firstFactor(side int) int { return (side + MaxSide - 1) / MaxSide }

// shrinkToFit tries PNG, which keeps a chart sharp, and then JPEG at ever smaller sizes.
func shrinkToFit(source image.Image, limit int) (Shown, error) {
	small := shrink(source, firstFactor(max(source.Bounds().Dx(), source.Bounds().Dy())))
	out := make(bounded, 0, limit)
	if png.Encode(&out, small) == nil {
		return Shown{out, typePNG, small.Rect.Size()}, nil
	}
	for ; ; small = shrink(small, 2) {
		for _, quality := range []int{85, 60} {
			if out = out[:0]; jpeg.Encode(&out, small, &jpeg.Options{Quality: quality}) == nil {
				return Shown{out, typeJPEG, small.Rect.Size()}, nil
			}
		}
		if small.Rect.Size() == image.Pt(1, 1) {
			return Shown{}, ErrTooLarge
		}
	}
}

// bounded is a buffer that never grows.
type bounded []byte

func (b *bounded) Write(data []byte) (int, error) {
	if len(data) > cap(*b)-len(*b) {
		return 0, io.ErrShortBuffer
	}
	*b = append(*b, data...)
	return len(data), nil
}

// shrink makes one pixel of each square of factor by factor, over white, so that no thin line is lost.
// It works row by row: the smooth scalers of x/image take more memory than the image itself.
func shrink(source image.Image, factor int) *image.RGBA {
	from := source.Bounds()
	small := image.NewRGBA(image.Rect(0, 0, (from.Dx()+factor-1)/factor, (from.Dy()+factor-1)/factor))
	row := image.NewRGBA(image.Rect(0, 0, from.Dx(), 1))
	sums := make([]struct{ red, green, blue, count int }, small.Rect.Dx())
	for y := range from.Dy() {
		draw.Draw(row, row.Rect, source, from.Min.Add(image.Pt(0, y)), draw.Src)
		for x := range from.Dx() {
			pixel, sum := row.Pix[4*x:4*x+4], &sums[x/factor]
			white := 255 - int(pixel[3]) // the colours are multiplied by alpha already
			sum.red, sum.green, sum.blue = sum.red+int(pixel[0])+white, sum.green+int(pixel[1])+white, sum.blue+int(pixel[2])+white
			sum.count++
		}
		if (y+1)%factor != 0 && y+1 < from.Dy() {
			continue
		}
		out := small.Pix[y/factor*small.Stride:]
		for x, sum := range sums {
			out[4*x], out[4*x+1], out[4*x+2], out[4*x+3] = byte(sum.red/sum.count), byte(sum.green/sum.count), byte(sum.blue/sum.count), 255
		}
		clear(sums)
	}
	return small
}
