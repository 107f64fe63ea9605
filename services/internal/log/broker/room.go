package broker

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/roost-sched/roost/services/internal/log/store"
)

const (
	// diskSubject is where each node of a cluster tells how full its disk is.
	diskSubject = "roost.disk"
	diskEvery   = 200 * time.Millisecond
	// diskStale is how long what a node has told counts.
	diskStale = 2 * time.Second
	// largestMessage bounds what one question of room is taken to write. A larger one is about a whole file.
	largestMessage = 1 << 20
	// restartRoom is what NATS writes as it stops and starts.
	restartRoom = 64 << 10
)

type diskReport struct {
	Node string     `json:"node"`
	Disk store.Disk `json:"disk"`
}

// peerDisks is what the other nodes last told, less what this one has written since.
type peerDisks struct {
	mu    sync.Mutex
	disks map[string]*peerDisk
}

type peerDisk struct {
	store.Disk
	heard time.Time
}

// disk has nothing free while NATS is stopped by a failed write.
func (n *node) disk() store.Disk {
	if n.healing.Load() {
		return store.Disk{}
	}
	return store.DiskOf(n.dir.Path)
}

// room is what a majority of the nodes has: one full disk does not stop a
// cluster, and two do, whichever server leads.
func (n *node) room(size int) store.Room {
	if !n.dir.Clustered {
		return n.disk().Room(size)
	}
	size *= 2 // It goes to the Raft log too.
	best, second := n.disk().Room(size), store.Room(-1)
	n.peers.mu.Lock()
	defer n.peers.mu.Unlock()
	for _, peer := range n.peers.disks {
		if time.Since(peer.heard) < diskStale {
			room := peer.Room(size)
			best, second = max(best, room), max(second, min(best, room))
		}
	}
	if second < 0 {
		return best
	}
	if second > store.NoRoom && size <= 2*largestMessage {
		for _, peer := range n.peers.disks {
			peer.Free -= int64(size)
		}
	}
	return second
}

// mayRestart says whether NATS should try again after a failed write. A node that
// the others can do without waits for more room, so as not to fail again at once.
func (n *node) mayRestart() bool {
	room := store.DiskRoom(n.dir.Path, restartRoom)
	return room >= store.RoomToFinish || room > store.NoRoom && n.room(0) == store.NoRoom
}

func (n *node) hearDisk(msg *nats.Msg) {
	var report diskReport
	if json.Unmarshal(msg.Data, &report) != nil || report.Node == n.opts.ServerName {
		return
	}
	n.peers.mu.Lock()
	defer n.peers.mu.Unlock()
	n.peers.disks[report.Node] = &peerDisk{report.Disk, time.Now()}
}

func (n *node) keepTellingDisk(ctx context.Context, conn *nats.Conn) {
	ticker := time.NewTicker(diskEvery)
	defer ticker.Stop()
	for {
		if report, err := json.Marshal(diskReport{n.opts.ServerName, n.disk()}); err == nil && conn.IsConnected() {
			_ = conn.Publish(diskSubject, report) // The next one will do.
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}
