package natsdir

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"

	"github.com/minio/highwayhash"
)

// A record is its length (4 bytes), sequence (8), time (8), the length of its
// subject (2), the subject, the length of its headers (4) and the headers if it
// has any, its data, and a checksum (8). The checksum covers none of the lengths.
const (
	recordHead  = 22
	sumSize     = 8
	leastRecord = recordHead + sumSize
	hasHeaders  = 1 << 31
	erased      = 1 << 63
	tombstone   = 1 << 62

	// skimAbove is the size from which skimming leaves out a record's checksum.
	skimAbove = 64 << 10
	sector    = 512
)

var le = binary.LittleEndian

// record points into the block that holds it.
type record struct {
	seq, sum uint64
	time     int64
	// deletes says that it stands for the removal of the message seq.
	deletes       bool
	subject, data []byte
	size          int
}

func newHash(key string) *highwayhash.Digest64 {
	sum := sha256.Sum256([]byte(key))
	h, _ := highwayhash.NewDigest64(sum[:]) // Only a key of another size is an error.
	return h
}

// sealed returns what precedes a checksum, if that matches.
func sealed(key string, file []byte) ([]byte, bool) {
	if len(file) < sumSize {
		return nil, false
	}
	body, h := file[:len(file)-sumSize], newHash(key)
	_, _ = h.Write(body)
	return body, h.Sum64() == le.Uint64(file[len(body):])
}

// recordReader reads the records of one block.
type recordReader struct {
	hash *highwayhash.Digest64
	skim bool
	// subject, if not nil, is that of every message.
	subject []byte
}

func declaredSize(buf []byte) int {
	if len(buf) < leastRecord {
		return leastRecord
	}
	return int(le.Uint32(buf) &^ hasHeaders)
}

// parse reads the record that takes the first size bytes of buf.
func (r *recordReader) parse(buf []byte, size int) (rec record, ok bool) {
	if size < leastRecord || size > len(buf) {
		return rec, false
	}
	body, subjectSize := buf[recordHead:size-sumSize], int(le.Uint16(buf[20:]))
	if subjectSize > len(body) {
		return rec, false
	}
	seq := le.Uint64(buf[4:])
	rec = record{seq: seq &^ (erased | tombstone), deletes: seq&(erased|tombstone) != 0, subject: body[:subjectSize], size: size}
	rec.time, rec.sum = int64(le.Uint64(buf[12:])), le.Uint64(buf[size-sumSize:])
	hashed := body[subjectSize:]
	rec.data = hashed
	if le.Uint32(buf)&hasHeaders != 0 {
		if len(hashed) < 4 || int(le.Uint32(hashed)) > len(hashed)-4 {
			return rec, false
		}
		headers := hashed[4 : 4+le.Uint32(hashed)]
		if bytes.Index(headers, []byte("\r\n\r\n")) != max(len(headers)-4, 0) {
			return rec, false
		}
		hashed, rec.data = hashed[4:], hashed[4+len(headers):]
	}
	if r.subject != nil && !rec.deletes && !bytes.Equal(rec.subject, r.subject) {
		return rec, false
	}
	if r.skim && size > skimAbove {
		return rec, true
	}
	r.hash.Reset()
	_, _ = r.hash.Write(buf[4:20])
	_, _ = r.hash.Write(rec.subject)
	_, _ = r.hash.Write(hashed)
	return rec, r.hash.Sum64() == rec.sum
}

// skip returns the length of the bad bytes that buf begins with: up to the next
// sound record, if there is one.
func (r *recordReader) skip(buf []byte) int {
	strict := *r
	strict.skim = false
	soundAt := func(at int) bool {
		const longestLog, year2001 = 1 << 40, 1e18
		if len(buf)-at < leastRecord {
			return false
		}
		// Few places pass these, which spares hashing at every byte.
		if seq := le.Uint64(buf[at+4:]); seq&^(erased|tombstone) > longestLog || seq&tombstone == 0 && int64(le.Uint64(buf[at+12:])) < year2001 {
			return false
		}
		_, ok := strict.parse(buf[at:], declaredSize(buf[at:]))
		return ok
	}
	if size := declaredSize(buf); size >= leastRecord && soundAt(size) {
		return size
	}
	for at := 1; at < len(buf); at++ {
		if soundAt(at) {
			return at
		}
	}
	return len(buf)
}

// unfinished reports whether bad bytes at the end of a block look like a write
// that stopped: they fall short of their length, or have a sector that is blank.
func (r *recordReader) unfinished(bad []byte) bool {
	if _, onlyItsLengthIsWrong := r.parse(bad, len(bad)); onlyItsLengthIsWrong {
		return false
	}
	var blank [sector]byte
	return declaredSize(bad) > len(bad) || bytes.HasSuffix(bad, blank[:sumSize]) || bytes.Contains(bad, blank[:])
}
