package broker

import (
	"sync"
	"time"
	_ "unsafe" // For go:linkname.
)

// NATS waits 4 to 9 s before it elects a leader, which suits a cluster that
// spans regions, and has no option for it. These are the variables that its
// own tests set. If a release renames them, NATS keeps its times, and
// TestElectionTimesAreThoseOfNATS fails.

//go:linkname heartbeatInterval github.com/nats-io/nats-server/v2/server.hbInterval
var heartbeatInterval time.Duration

//go:linkname minElectionTimeout github.com/nats-io/nats-server/v2/server.minElectionTimeout
var minElectionTimeout time.Duration

//go:linkname maxElectionTimeout github.com/nats-io/nats-server/v2/server.maxElectionTimeout
var maxElectionTimeout time.Duration

// hastenElections divides NATS's times, before the process's first node reads them.
var hastenElections = sync.OnceFunc(func() {
	heartbeatInterval /= 3
	minElectionTimeout /= 3
	maxElectionTimeout /= 3
})
