package wire

import "io"

// RawBytes is the media type of a file that travels as it is.
const RawBytes = "application/octet-stream"

// CountingReader counts the bytes that pass.
type CountingReader struct {
	Reader io.Reader
	Count  int64
}

func (r *CountingReader) Read(buffer []byte) (int, error) {
	n, err := r.Reader.Read(buffer)
	r.Count += int64(n)
	return n, err
}
