package filestore

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

// leastCharge is what a smaller file counts as, for the records that it takes.
const leastCharge = 1 << 10

// QuotaError says that a file would take its owner past their quota.
type QuotaError struct {
	Owner events.UserName
	// Size is the file's, as far as it is known.
	Size, Quota int64
}

// Error leaves out the owner's total, so that a repeated refusal reads the same.
func (e *QuotaError) Error() string {
	size := fmt.Sprintf("%.1f MiB", float64(e.Size)/(1<<20))
	if e.Size < 1<<20 {
		size = fmt.Sprintf("%d KiB", e.Size>>10)
	}
	text := fmt.Sprintf("a file of %s would take the files of %s past their quota of %d MiB (FILE_QUOTA_MB)", size, e.Owner, e.Quota>>20)
	if e.Size > e.Quota {
		text += ", and fits only if an admin raises that"
	}
	return text
}

// usage is what one owner has, in bytes.
type usage struct {
	// counted is from the last survey, and added what this gateway has stored since it began.
	counted, added int64
	// coming is set aside for the uploads under way.
	coming int64
}

// quotas knows each owner's usage. What other gateways store shows in the next
// survey, which is due whenever this one has added an eighth of a quota.
type quotas struct {
	mu     sync.Mutex
	owners map[events.UserName]*usage
	// counted says that there has been a survey, and next is when uploads may ask for another.
	counted bool
	next    time.Time
}

func (q *quotas) of(owner events.UserName) *usage {
	if q.owners[owner] == nil {
		q.owners[owner] = new(usage)
	}
	return q.owners[owner]
}

// count is a survey's sums.
type count struct {
	sums map[events.UserName]int64
	// added is each owner's when it began.
	added map[events.UserName]int64
}

func (c count) add(owner events.UserName, size int64) { c.sums[owner] += max(size, leastCharge) }

func (q *quotas) beginCount() count {
	q.mu.Lock()
	defer q.mu.Unlock()
	c := count{map[events.UserName]int64{}, map[events.UserName]int64{}}
	for owner, u := range q.owners {
		c.added[owner] = u.added
	}
	return c
}

// endCount may count twice what was stored meanwhile, until the next survey.
func (q *quotas) endCount(c count) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for owner := range c.sums {
		q.of(owner)
	}
	for owner, u := range q.owners {
		if u.counted, u.added = c.sums[owner], max(u.added-c.added[owner], 0); *u == (usage{}) {
			delete(q.owners, owner)
		}
	}
	q.counted = true
}

func (q *quotas) free(owner events.UserName, size int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.of(owner).counted -= max(size, leastCharge)
}

// take sets room aside if it fits. Where it wants to be sure, it does so only on a recent count.
func (q *quotas) take(owner events.UserName, size, quota int64, sure bool) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	u := q.of(owner)
	if u.counted+u.added+u.coming+size > quota || sure && (!q.counted || u.added+size > quota/8) {
		return false
	}
	u.coming += size
	return true
}

func (q *quotas) settle(owner events.UserName, taken, stored int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	u := q.of(owner)
	u.coming, u.added = u.coming-taken, u.added+stored
}

// mayCount keeps the surveys that uploads cause to a tenth of the time, once they take long.
func (q *quotas) mayCount() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return !q.counted || time.Now().After(q.next)
}

func (q *quotas) rest(began time.Time) {
	const quick = 250 * time.Millisecond
	q.mu.Lock()
	defer q.mu.Unlock()
	q.next = time.Now().Add(9 * (time.Since(began) - quick))
}

// reserve sets room aside. Before it refuses, it deletes the owner's files that are only kept in case.
func (s *Store) reserve(ctx context.Context, owner events.UserName, size int64) (fits bool, _ error) {
	quota := s.retention().Quota
	if fits = s.quotas.take(owner, size, quota, true); fits || size > quota {
		return fits, nil
	}
	s.counting.Lock()
	defer s.counting.Unlock()
	if fits = s.quotas.take(owner, size, quota, true); fits || !s.quotas.mayCount() {
		if fits || s.quotas.take(owner, size, quota, false) {
			return true, nil
		}
		// A refusal holds a job that takes checkpoints, so its old ones go first, however long that takes.
		err := s.DropSuperseded(ctx)
		return err == nil && s.quotas.take(owner, size, quota, false), err
	}
	defer s.quotas.rest(time.Now())
	if err := s.survey(ctx, func(Key, *jetstream.ObjectInfo) {}); err != nil || s.quotas.take(owner, size, quota, false) {
		return err == nil, err
	}
	err := s.dropSpares(ctx, owner)
	return err == nil && s.quotas.take(owner, size, quota, false), err
}

// metered is an upload, which has room set aside for all that it has read.
type metered struct {
	ctx         context.Context // A reader has no other way to end.
	store       *Store
	owner       events.UserName
	content     io.Reader
	read, taken int64
}

func (m *metered) grow(size int64) error {
	if size <= m.taken {
		return nil
	}
	fits, err := m.store.reserve(m.ctx, m.owner, size-m.taken)
	if fits {
		m.taken = size
	} else if err == nil {
		err = &QuotaError{m.owner, size, m.store.retention().Quota}
	}
	return err
}

func (m *metered) Read(p []byte) (int, error) {
	n, err := m.content.Read(p)
	m.read += int64(n)
	return n, cmp.Or(m.grow(m.read), err)
}

// putNew stores a file within its owner's quota. The size is negative if it is not known.
func (s *Store) putNew(ctx context.Context, key Key, use Use, content io.Reader, size int64) error {
	upload := &metered{ctx: ctx, store: s, owner: key.Owner, content: content}
	var stored int64
	defer func() { s.quotas.settle(key.Owner, upload.taken, stored) }()
	if err := upload.grow(max(size, leastCharge)); err != nil {
		return err
	}
	if err := s.objects.Fits(size); err != nil {
		return err
	}
	// With a context that has ended, it could not remove what it had stored.
	_, err := s.objects.Put(context.WithoutCancel(ctx), metaOf(key, use), upload)
	if err == nil {
		stored = max(upload.read, leastCharge)
	}
	return err
}

// List returns every owner's usage, and the largest files of one.
func (s *Store) List(ctx context.Context, owner events.UserName, most int) (api.StoredFiles, error) {
	listed := api.StoredFiles{Items: []api.StoredFile{}}
	trim := func() {
		slices.SortFunc(listed.Items, func(a, b api.StoredFile) int {
			return cmp.Or(cmp.Compare(b.Size, a.Size), cmp.Compare(a.Digest, b.Digest))
		})
		listed.Items = listed.Items[:min(len(listed.Items), most)]
	}
	owners := map[events.UserName]api.FileUsage{owner: {}}
	err := s.survey(ctx, func(key Key, info *jetstream.ObjectInfo) {
		had := owners[key.Owner]
		owners[key.Owner] = api.FileUsage{Files: had.Files + 1, Bytes: had.Bytes + max(int64(info.Size), leastCharge)}
		if key.Owner != owner {
			return
		}
		listed.Items = append(listed.Items, api.StoredFile{Digest: key.Digest, Size: int64(info.Size), StoredAt: info.ModTime.UTC(), OnlyCopy: useOf(info) >= Printed})
		if len(listed.Items) > 2*most {
			trim()
		}
	})
	trim()
	quota := s.retention().Quota
	for _, name := range slices.Sorted(maps.Keys(owners)) {
		listed.Owners = append(listed.Owners, api.FileUsage{Owner: name, Files: owners[name].Files, Bytes: owners[name].Bytes, Quota: quota})
	}
	return listed, err
}
