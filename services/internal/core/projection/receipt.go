package projection

import (
	"encoding/binary"
	"encoding/hex"
	"hash/maphash"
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

// receipts is a ring of the newest receipts, which are chained in buckets by
// their keys: a map would take half as much memory again.
type receipts struct {
	// pages are made as the ring grows. Its places are numbered from 1.
	pages         [][]keptReceipt
	count, newest int
	// buckets has the place of the newest in each.
	buckets []int32
	seed    maphash.Seed
}

const receiptsPerPage, receiptBuckets = 1024, 1 << 15

type keptReceipt struct {
	key, fingerprint ShortDigest
	cluster          events.ClusterID
	seq              events.Seq
	count            int32
	// older is the place of the next in its bucket, or 0.
	older int32
}

func (r *receipts) at(place int32) *keptReceipt {
	return &r.pages[(place-1)/receiptsPerPage][(place-1)%receiptsPerPage]
}

// bucket is seeded, or users could choose keys that all fall in one.
func (r *receipts) bucket(key ShortDigest) *int32 {
	return &r.buckets[maphash.Comparable(r.seed, key)%receiptBuckets]
}

// Receipt finds the submission that used a key.
func (s *State) Receipt(key events.Digest) (Receipt, bool) {
	r, short := &s.receipts, Shorten(key)
	if r.count == 0 {
		return Receipt{}, false
	}
	for place := *r.bucket(short); place != 0; place = r.at(place).older {
		if kept := r.at(place); kept.key == short {
			return Receipt{kept.key, kept.fingerprint, kept.cluster, int(kept.count), kept.seq}, true
		}
	}
	return Receipt{}, false
}

func (r *receipts) add(e *events.JobSubmitted, seq events.Seq) {
	if e.IdempotencyKey != "" {
		r.keep(Receipt{Shorten(e.IdempotencyKey), Fingerprint(e.Fingerprint, e.Secret), e.Cluster, e.Count, seq})
	}
}

func (r *receipts) keep(receipt Receipt) {
	if r.count == 0 {
		r.buckets, r.seed = make([]int32, receiptBuckets), maphash.MakeSeed()
	}
	r.newest = r.newest%KeptReceipts + 1
	place := int32(r.newest)
	if r.count == KeptReceipts {
		// The oldest of all is the last of its bucket.
		link := r.bucket(r.at(place).key)
		for *link != place {
			link = &r.at(*link).older
		}
		*link = 0
	} else if r.count++; r.count > len(r.pages)*receiptsPerPage {
		r.pages = append(r.pages, make([]keptReceipt, receiptsPerPage))
	}
	bucket := r.bucket(receipt.Key)
	*r.at(place) = keptReceipt{receipt.Key, receipt.Fingerprint, receipt.Cluster, receipt.Seq, int32(receipt.Count), *bucket}
	*bucket = place
}

// receiptBytes is the size of a packed receipt: two digests and three numbers.
const receiptBytes = 2*len(ShortDigest{}) + 3*8

// pack returns the receipts, oldest first.
func (r *receipts) pack() []byte {
	packed := make([]byte, 0, r.count*receiptBytes)
	for i := range r.count {
		receipt := r.at(int32((r.newest+i)%r.count + 1))
		packed = append(append(packed, receipt.key[:]...), receipt.fingerprint[:]...)
		for _, n := range [...]uint64{uint64(receipt.cluster), uint64(receipt.count), uint64(receipt.seq)} {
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
