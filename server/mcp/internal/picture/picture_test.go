package picture_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color"
	"image/color/palette"
	"image/draw"
	"image/gif"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/server/mcp/internal/picture"
)

func TestPicture(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Picture")
}

const limit = 50 << 10

func encoded(kind string, source image.Image) []byte {
	var out bytes.Buffer
	switch kind {
	case "png":
		Expect((&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&out, source)).To(Succeed())
	case "jpeg":
		Expect(jpeg.Encode(&out, source, nil)).To(Succeed())
	case "gif":
		Expect(gif.Encode(&out, source, nil)).To(Succeed())
	}
	return out.Bytes()
}

func noise(width, height int) image.Image {
	source := image.NewNRGBA(image.Rect(0, 0, width, height))
	_, _ = rand.NewChaCha8([32]byte{}).Read(source.Pix)
	return source
}

// claiming returns a tiny PNG whose header gives that size.
func claiming(width, height uint32) []byte {
	content := encoded("png", noise(1, 1))
	binary.BigEndian.PutUint32(content[16:], width)
	binary.BigEndian.PutUint32(content[20:], height)
	binary.BigEndian.PutUint32(content[29:], crc32.ChecksumIEEE(content[12:29]))
	return content
}

func fitted(content []byte) (picture.Shown, error) {
	plan, err := picture.Inspect(content, limit)
	if err != nil {
		return picture.Shown{}, err
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	shown, err := plan.Fit(content)
	runtime.ReadMemStats(&after)
	Expect(after.TotalAlloc-before.TotalAlloc).To(BeNumerically("<=", plan.Memory), "it took more than it said")
	return shown, err
}

var _ = Describe("An image", func() {
	wide := image.Rect(0, 0, 4001, 300)

	DescribeTable("is brought within the sides and the bytes, in no more memory than was planned:", func(kind string, source image.Image, size image.Point) {
		shown, err := fitted(encoded(kind, source))
		Expect(err).NotTo(HaveOccurred())
		Expect(len(shown.Content)).To(BeNumerically("<=", limit))
		config, format, err := image.DecodeConfig(bytes.NewReader(shown.Content))
		Expect(err).NotTo(HaveOccurred())
		Expect(shown.MediaType).To(Equal("image/" + format))
		Expect(image.Pt(config.Width, config.Height)).To(Equal(size))
	},
		Entry("at the limit", "png", image.NewGray(image.Rect(0, 0, 2000, 3)), image.Pt(2000, 3)),
		Entry("just over it", "png", image.NewGray(image.Rect(0, 0, 3, 2001)), image.Pt(2, 1001)),
		Entry("one pixel high", "png", image.NewGray(image.Rect(0, 0, 65536, 1)), image.Pt(1986, 1)),
		Entry("16 bits deep", "png", image.NewNRGBA64(wide), image.Pt(1334, 100)),
		Entry("a JPEG", "jpeg", image.NewRGBA(wide), image.Pt(1334, 100)),
		Entry("a GIF", "gif", image.NewPaletted(wide, palette.Plan9), image.Pt(1334, 100)),
		Entry("noise", "png", noise(800, 600), image.Pt(400, 300)),
	)

	It("keeps a thin line, and puts white behind what is transparent", func() {
		source := image.NewNRGBA(image.Rect(0, 0, 4000, 2))
		draw.Draw(source, image.Rect(1, 0, 2, 2), image.Black, image.Point{}, draw.Src)
		shown, err := fitted(encoded("png", source))
		Expect(err).NotTo(HaveOccurred())
		small, err := png.Decode(bytes.NewReader(shown.Content))
		Expect(err).NotTo(HaveOccurred())
		Expect([]color.Color{small.At(0, 0), small.At(1, 0)}).To(HaveExactElements(color.RGBA{127, 127, 127, 255}, color.RGBA{255, 255, 255, 255}))
	})

	It("that claims billions of pixels is known by its header", func() {
		Expect(picture.Inspect(claiming(60_000, 60_000), limit)).To(HaveField("Memory", BeNumerically(">", 4*60_000*60_000)))
		Expect(picture.Inspect(claiming(1<<27, 1), limit)).Error().To(MatchError(picture.ErrTooLarge))
	})

	It("that asks for a thousand passes over its pixels is refused", func() {
		content := encoded("jpeg", noise(8, 8))
		scan := content[bytes.Index(content, []byte{0xff, 0xda}) : len(content)-2]
		Expect(picture.Inspect(slices.Concat(content[:len(content)-2], bytes.Repeat(scan, 1000), content[len(content)-2:]), limit)).
			Error().To(MatchError(picture.ErrDamaged))
	})

	DescribeTable("that is cut short anywhere is not shown:", func(kind string) {
		content := encoded(kind, noise(20, 20))
		for end := 0; end < len(content)-20; end += 37 {
			Expect(fitted(content[:end])).Error().To(MatchError(picture.ErrDamaged))
		}
	}, Entry("PNG", "png"), Entry("JPEG", "jpeg"), Entry("GIF", "gif"))
})
