// Package packing compresses short texts one by one. Each is a Zstandard frame
// of its own, and is short because a dictionary has what such texts share.
package packing

import (
	"sync"

	"github.com/klauspost/compress/zstd"
)

// window is how far back a match may lie. It sets the memory that packing takes.
const window = 64 << 10

// Codec packs and unpacks with one dictionary. It takes no time or memory until
// it is used, and is safe for concurrent use.
type Codec struct {
	encoder func() *zstd.Encoder
	decoder func() *zstd.Decoder
}

// New returns a codec for texts of up to limit bytes. The dictionary is plain
// text. Frames have no checksum, and do not name it.
func New(dictionary []byte, limit int) *Codec {
	// Only a bad option is an error.
	return &Codec{
		encoder: sync.OnceValue(func() *zstd.Encoder {
			encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderDictRaw(0, dictionary), zstd.WithEncoderLevel(zstd.SpeedFastest),
				zstd.WithWindowSize(window), zstd.WithEncoderCRC(false), zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true))
			return encoder
		}),
		decoder: sync.OnceValue(func() *zstd.Decoder {
			decoder, _ := zstd.NewReader(nil, zstd.WithDecoderDictRaw(0, dictionary), zstd.WithDecoderMaxMemory(uint64(limit)))
			return decoder
		}),
	}
}

// Pack appends the frame of a text.
func (c *Codec) Pack(to, text []byte) []byte { return c.encoder().EncodeAll(text, to) }

// Unpack returns the text of a frame.
func (c *Codec) Unpack(frame []byte) ([]byte, error) { return c.decoder().DecodeAll(frame, nil) }
