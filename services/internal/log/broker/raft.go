package broker

import (
	_ "unsafe" // for go:linkname

	"github.com/nats-io/nats-server/v2/server"
)

// shutdownRaftNodes closes every Raft group of a server, as NATS closes one whose write has failed.
// NATS does not export it. With a release that lacks it, the binary does not link.
//
//go:linkname shutdownRaftNodes github.com/nats-io/nats-server/v2/server.(*Server).shutdownRaftNodes
func shutdownRaftNodes(*server.Server)
