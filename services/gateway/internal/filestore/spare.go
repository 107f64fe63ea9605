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
		mark := func(key Key) {
			if at.After(used[key]) {
				used[key] = at
			}
		}
		mark(list)
		if err := s.eachOf(ctx, list, mark); err != nil {
			return err
		}
	}
	return s.sweep(ctx, func(key Key, info *jetstream.ObjectInfo) bool {
		spare := time.Since(info.ModTime) > settling || info.ModTime.Before(used[key]) && !s.spares.askedAfter(key, used[key])
		return key.Owner == owner && useOf(info) < Printed && spare
	}, new(api.DeletedFiles))
}
