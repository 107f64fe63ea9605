package broker

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/roost-sched/roost/services/internal/log/store"
)

// CaughtUp returns an error until a cluster's node has first copied all that it
// missed. Till then it cannot stand in for another, though it can serve from theirs.
func (b *Broker) CaughtUp() error {
	if b.node == nil {
		return nil
	}
	return b.node.current()
}

func (n *node) current() error {
	if !n.dir.Clustered || n.caughtUp.Load() {
		return nil
	}
	s := n.server.Load()
	switch {
	case n.healing.Load():
		return errors.New("this server's disk is full")
	case s == nil:
		return errors.New("this server's NATS is restarting")
	case !s.JetStreamEnabled():
		return errors.New("this server's copy of the log is damaged, and can be replaced once both other servers are up")
	}
	cause := s.Healthz(&server.HealthzOptions{}).Error
	if cause == "" && len(streams(s)) < len(store.Streams()) {
		cause = "it lacks a stream"
	}
	for _, group := range raftGroups(s) {
		if behind(&group) || group.Applied == 0 {
			cause = cmp.Or(cause, "a stream is behind")
		}
	}
	if cause != "" {
		return fmt.Errorf("this server is still copying the log: %s", cause)
	}
	n.caughtUp.Store(n.server.Load() == s)
	return nil
}
