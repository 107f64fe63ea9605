package broker

import (
	"strconv"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/roost-sched/roost/services/internal/log/store"
)

// roomSubject is where each node of a cluster tells its room, given a size.
const roomSubject = "roost.room"

// diskRoom judges the disk of dir as it would be with size more bytes on it.
// New work leaves 128 MiB free, or an eighth of a small disk, and the queue
// may use three quarters of that to finish.
func diskRoom(dir string, size int) store.Room {
	var fs syscall.Statfs_t
	if syscall.Statfs(dir, &fs) != nil || fs.Blocks == 0 {
		return store.RoomForAll // The write itself will tell.
	}
	block := float64(fs.Bsize)
	free, reserve := float64(fs.Bavail)*block-float64(size), min(128<<20, float64(fs.Blocks)*block/8)
	switch {
	case free < reserve/4:
		return store.NoRoom
	case free < reserve:
		return store.RoomToFinish
	default:
		return store.RoomForAll
	}
}

func (n *node) room(size int) store.Room {
	if n.healing.Load() {
		return store.NoRoom
	}
	return diskRoom(n.opts.StoreDir, size)
}

// room is that of this node, or that of two others if they have more: one full
// disk does not stop a cluster.
func (b *Broker) room(size int) store.Room {
	own := b.node.room(size)
	if own == store.RoomForAll || b.replicas == 1 {
		return own
	}
	answers, err := b.conn.SubscribeSync(b.conn.NewInbox())
	if err != nil {
		return own
	}
	defer answers.Unsubscribe() //nolint:errcheck // It fails only on a closed connection.
	_ = b.conn.PublishRequest(roomSubject, answers.Subject, strconv.AppendInt(nil, int64(size), 10))
	best, second := own, own
	for range clusterReplicas {
		answer, err := answers.NextMsg(250 * time.Millisecond)
		if err != nil || len(answer.Data) != 1 {
			break
		}
		room := store.Room(answer.Data[0])
		best, second = max(best, room), max(second, min(best, room))
	}
	return second
}

func (b *Broker) tellRoom(request *nats.Msg) {
	size, _ := strconv.Atoi(string(request.Data))
	_ = request.Respond([]byte{byte(b.node.room(size))})
}
