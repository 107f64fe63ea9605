package history

import (
	_ "embed" // for the dictionary
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"math"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/packing"
)

// procBits is enough for [api.MaxClusterJobs].
const (
	procBits   = 20
	maxCluster = 1<<(63-procBits) - 1
	_          = uint(1<<procBits - 1 - api.MaxClusterJobs)
)

// keyOf orders as ids do. An id that no job can have gives the key of one that none has.
func keyOf(id events.JobID) int64 {
	return int64(min(id.Cluster, maxCluster))<<procBits | int64(min(id.Proc, 1<<procBits-1))
}

// dictionary has what most rows have. The format changes with it.
//
//go:embed row.dict
var dictionary []byte

var codec = packing.New(dictionary, math.MaxInt32)

func encode[T any](value *T) ([]byte, error) {
	text, err := json.Marshal(value)
	return seal(text), err
}

// seal returns JSON packed, and with a checksum after it, since SQLite has none.
func seal(text []byte) []byte {
	body := codec.Pack(nil, text)
	return binary.LittleEndian.AppendUint32(body, crc32.ChecksumIEEE(body))
}

// decode returns the size of the JSON, which is about what the value takes in memory.
func decode[T any](body []byte, into *T) (size int, err error) {
	end := len(body) - crc32.Size
	if end < 0 || crc32.ChecksumIEEE(body[:end]) != binary.LittleEndian.Uint32(body[end:]) {
		return 0, errors.New("a row does not match its checksum")
	}
	text, err := codec.Unpack(body[:end])
	if err != nil {
		return 0, err
	}
	return len(text), json.Unmarshal(text, into)
}
