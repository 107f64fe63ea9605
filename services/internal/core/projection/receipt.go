package projection

import (
	"encoding/binary"
	"encoding/hex"
	"slices"

	"github.com/roost-sched/roost/events"
)

// KeptReceipts is how many idempotency keys the pool remembers.
const KeptReceipts = 100_000

// Receipt is what a submission with an idempotency key was answered.
type Receipt struct {
	Key         ShortDigest
	Fingerprint ShortDigest
	Cluster     events.ClusterID
	Count       int
	Seq         events.Seq
}

// ShortDigest is the first half of a digest.
type ShortDigest [16]byte

// Shorten returns the first half of a digest.
func Shorten(digest events.Digest) (short ShortDigest) {
	_, _ = hex.Decode(short[:], []byte(digest[:min(len(digest), 2*len(short))]))
	return short
}

// Fingerprint adds a submission's environments to the digest of its spec. The
// log's own fingerprint leaves them out, or its readers could guess a short one.
func Fingerprint(spec events.Digest, secret *events.Secret) ShortDigest {
	if secret == nil {
		return Shorten(spec)
	}
	return Shorten((&events.Secret{Salt: string(spec), Common: secret.Common, Jobs: secret.Jobs}).Digest())
}

// receipts is a ring of the newest receipts.
type receipts struct {
	ring   []Receipt
	oldest int
	index  map[ShortDigest]int32
}

// Receipt finds the submission that used a key.
func (s *State) Receipt(key events.Digest) (Receipt, bool) {
	i, ok := s.receipts.index[Shorten(key)]
	if !ok {
		return Receipt{}, false
	}
	return s.receipts.ring[i], true
}

func (r *receipts) add(e *events.JobSubmitted, seq events.Seq) {
	if e.IdempotencyKey != "" {
		r.keep(Receipt{Shorten(e.IdempotencyKey), Fingerprint(e.Fingerprint, e.Secret), e.Cluster, e.Count, seq})
	}
}

func (r *receipts) keep(receipt Receipt) {
	if r.index == nil {
		r.index = map[ShortDigest]int32{}
	}
	at := len(r.ring)
	if at < KeptReceipts {
		r.ring = append(r.ring, receipt)
	} else {
		at, r.oldest = r.oldest, (r.oldest+1)%KeptReceipts
		delete(r.index, r.ring[at].Key)
		r.ring[at] = receipt
	}
	r.index[receipt.Key] = int32(at)
}

// receiptBytes is the size of a packed receipt: two digests and three numbers.
const receiptBytes = 2*len(ShortDigest{}) + 3*8

// pack returns the receipts, oldest first.
func (r *receipts) pack() []byte {
	packed := make([]byte, 0, len(r.ring)*receiptBytes)
	for i := range r.ring {
		receipt := &r.ring[(r.oldest+i)%len(r.ring)]
		packed = append(append(packed, receipt.Key[:]...), receipt.Fingerprint[:]...)
		for _, n := range [...]uint64{uint64(receipt.Cluster), uint64(receipt.Count), uint64(receipt.Seq)} {
			packed = binary.LittleEndian.AppendUint64(packed, n)
		}
	}
	return packed
}

func (r *receipts) unpack(packed []byte) error {
	if len(packed)%receiptBytes != 0 {
		return errInconsistent
	}
	for b := range slices.Chunk(packed, receiptBytes) {
		number := func(i int) uint64 { return binary.LittleEndian.Uint64(b[32+8*i:]) }
		r.keep(Receipt{ShortDigest(b), ShortDigest(b[16:]), events.ClusterID(number(0)), int(number(1)), events.Seq(number(2))})
	}
	return nil
}
