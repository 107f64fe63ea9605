package history

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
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

// encode returns JSON with a checksum after it, since SQLite has none.
func encode[T any](value *T) ([]byte, error) {
	text, err := json.Marshal(value)
	return binary.LittleEndian.AppendUint32(text, crc32.ChecksumIEEE(text)), err
}

func decode[T any](body []byte, into *T) error {
	end := len(body) - crc32.Size
	if end < 0 || crc32.ChecksumIEEE(body[:end]) != binary.LittleEndian.Uint32(body[end:]) {
		return errors.New("a row does not match its checksum")
	}
	return json.Unmarshal(body[:end], into)
}
