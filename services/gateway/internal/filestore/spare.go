package filestore

import (
	"context"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

// settling is how long an upload may await its submission, or its host's report, though its owner needs the room.
const settling = 5 * time.Minute

// spares knows which recent files have served their purpose. To forget one only delays its deletion.
type spares struct {
	mu sync.Mutex
	// used has when a manifest's files were handed over, and asked when someone last counted on a file.
	used, asked map[Key]time.Time
}

func (p *spares) note(times *map[Key]time.Time, key Key) {
	const most = 50_000
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.used == nil || len(*times) == most {
		p.used, p.asked = map[Key]time.Time{}, map[Key]time.Time{}
	}
	(*times)[key] = time.Now()
}

func (p *spares) ask(key Key) { p.note(&p.asked, key) }

func (p *spares) askedAfter(key Key, t time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.asked[key].After(t)
}

func (p *spares) usedAt(list Key) time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.used[list]
}

func (p *spares) usedBy(owner events.UserName) map[Key]time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	used := map[Key]time.Time{}
	for key, at := range p.used {
		if key.Owner == owner && time.Since(at) < settling {
			used[key] = at
		}
	}
	return used
}

// Spare says that the files of a manifest have been handed over. Once no job needs them, they give way to a new upload.
func (s *Store) Spare(list Key) {
	if list.Digest != "" {
		s.spares.note(&s.spares.used, list)
	}
}

// dropSpares deletes an owner's files that would otherwise stay until their time is up.
func (s *Store) dropSpares(ctx context.Context, owner events.UserName) error {
	used := map[Key]time.Time{}
	for list, at := range s.spares.usedBy(owner) {
		if err := s.markUsed(ctx, used, list, at); err != nil {
			return err
		}
	}
	return s.sweep(ctx, func(key Key, info *jetstream.ObjectInfo) bool {
		return key.Owner == owner && useOf(info) < Printed && s.isSpare(key, info, used[key])
	}, new(api.DeletedFiles))
}

// markUsed gives a manifest and its files the time at which they were handed over, unless they have a later one.
func (s *Store) markUsed(ctx context.Context, used map[Key]time.Time, list Key, at time.Time) error {
	mark := func(key Key) {
		if !at.Before(used[key]) {
			used[key] = at
		}
	}
	mark(list)
	return s.eachOf(ctx, list, mark)
}

// isSpare reports whether nobody has counted on a file lately, or since it was handed over.
func (s *Store) isSpare(key Key, info *jetstream.ObjectInfo, used time.Time) bool {
	return time.Since(info.ModTime) > settling || info.ModTime.Before(used) && !s.spares.askedAfter(key, used)
}
