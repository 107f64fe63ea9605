package store

import (
	"context"
	"errors"
	"time"
)

// peerSilence is how long a copy of the log may be unheard, and still count.
const peerSilence = 3 * time.Second

// ErrNoQuorum says that most copies of the log are out of reach, so they may have moved on.
var ErrNoQuorum = errors.New("most copies of the log do not answer")

// Confirm returns nil if the log's leader has lately heard from most copies. A
// leader that is cut off goes on answering reads for many seconds.
func (s *Store) Confirm(ctx context.Context) error {
	stream, err := s.js.Stream(ctx, streamName)
	if err != nil {
		return err
	}
	info := stream.CachedInfo()
	if info.Config.Replicas <= 1 {
		return nil
	}
	if info.Cluster == nil || info.Cluster.Leader == "" {
		return ErrNoQuorum
	}
	heard := 1
	for _, peer := range info.Cluster.Replicas {
		// One that was never heard has no time.
		if peer.Active > 0 && peer.Active < peerSilence {
			heard++
		}
	}
	if 2*heard <= info.Config.Replicas {
		return ErrNoQuorum
	}
	return nil
}
