package logformat

import (
	"bytes"
	_ "embed" // for the dictionary
	"fmt"

	"github.com/roost-sched/roost/internal/packing"
)

const (
	// packedFormat is that of a message which holds one of format 1, compressed.
	packedFormat = 2
	packedHeader = `{"format":2}` + "\n"
	// MaxMessage is NATS's default payload limit, which a log keeps to so that it can move.
	MaxMessage = 1 << 20
)

// dictionary is a part of format 2: with any other, no stored message reads.
//
//go:embed format2.dict
var dictionary []byte

var codec = packing.New(dictionary, MaxMessage)

// AppendPacked appends a message in format 2, or as it is if that is no longer.
func AppendPacked(to, message []byte) []byte {
	packed := codec.Pack(append(to, packedHeader...), message)
	if len(packed)-len(to) >= len(message) {
		return append(to, message...)
	}
	return packed
}

// unpacked returns a message in format 1.
func unpacked(message []byte) ([]byte, error) {
	frame, isPacked := bytes.CutPrefix(message, []byte(packedHeader))
	if !isPacked {
		return message, nil
	}
	message, err := codec.Unpack(frame)
	if err != nil {
		return nil, fmt.Errorf("it cannot be decompressed: %w", err)
	}
	return message, nil
}
