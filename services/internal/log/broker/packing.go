package broker

import (
	"sync/atomic"
	"time"
)

// mayPack returns a function that reports whether each server that can reach
// this node reads packed messages. Once true, it stays so.
func (n *node) mayPack() func() bool {
	var may atomic.Bool
	may.Store(!n.dir.Clustered)
	return func() bool {
		if !may.Load() && n.allPeersTell() {
			may.Store(true)
		}
		return may.Load()
	}
}

// allPeersTell reports whether every other node tells of its disk, which no
// release does that reads only format 1. One that is down may be of such a release.
func (n *node) allPeersTell() bool {
	s := n.server.Load()
	if s == nil {
		return false
	}
	silent := max(clusterReplicas-1, len(n.opts.Routes)-1, s.NumRemotes())
	n.peers.mu.Lock()
	defer n.peers.mu.Unlock()
	for _, peer := range n.peers.disks {
		if time.Since(peer.heard) < diskStale {
			silent--
		}
	}
	return silent <= 0
}
