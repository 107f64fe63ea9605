package transfer

import (
	"fmt"
	"io/fs"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/roost-sched/roost/events"
)

// sums remembers the digests of large files, so that an input of many jobs is read once.
type sums struct {
	reading singleflight.Group
	mu      sync.Mutex
	known   map[string]events.Digest
}

// remember is called only for a file that the asker could open.
func (s *sums) remember(info fs.FileInfo, sum func() (events.Digest, error)) (events.Digest, error) {
	const smallest, most, clockGrain = 1 << 20, 10_000, 2 * time.Second
	stat, ok := info.Sys().(*syscall.Stat_t)
	// A second write within the grain of the clock would leave the same times.
	if !ok || info.Size() < smallest || time.Since(time.Unix(stat.Ctim.Unix())) < clockGrain {
		return sum()
	}
	version := fmt.Sprint(stat.Dev, stat.Ino, stat.Size, stat.Mtim, stat.Ctim)
	found, err, shared := s.reading.Do(version, func() (any, error) {
		s.mu.Lock()
		digest := s.known[version]
		s.mu.Unlock()
		if digest != "" {
			return digest, nil
		}
		digest, err := sum()
		if err != nil {
			return nil, err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.known == nil || len(s.known) == most {
			s.known = map[string]events.Digest{}
		}
		s.known[version] = digest
		return digest, nil
	})
	if err != nil && shared {
		return sum() // The other asker may just have given up.
	}
	digest, _ := found.(events.Digest)
	return digest, err
}
