package broker

import (
	"fmt"

	"github.com/nats-io/nats-server/v2/server"
)

// CaughtUp returns an error until a cluster's node has first copied all that it
// missed. Till then it cannot stand in for another, though it can serve from theirs.
func (b *Broker) CaughtUp() error {
	if b.node == nil || b.replicas == 1 || b.caughtUp.Load() {
		return nil
	}
	cause := "NATS is restarting"
	if s := b.node.server.Load(); s != nil {
		cause = s.Healthz(&server.HealthzOptions{}).Error
	}
	if cause != "" {
		return fmt.Errorf("this server is still copying the log: %s", cause)
	}
	b.caughtUp.Store(true)
	return nil
}
