package controller

import (
	"time"

	"github.com/roost-sched/roost/services/internal/log/bus"
	"github.com/roost-sched/roost/services/internal/log/store"
)

// roomPause is how often the controller looks at a disk that is full, and how
// old its last look may be when it starts jobs.
const roomPause = 100 * time.Millisecond

// disk is the controller's last look at the log's room.
type disk struct {
	room   store.Room
	looked time.Time
	// paused says that no job starts, for want of room.
	paused bool
}

func (l *leader) lookAtDisk() store.Room {
	// Requests come in bursts, of which nothing is written before their commit.
	if now := time.Now(); now.Sub(l.disk.looked) >= time.Millisecond {
		l.disk.room, l.disk.looked = l.config.Journal.Room(), now
	}
	return l.disk.room
}

// mayStartJobs is false when the rest of the disk is kept for stopping them.
func (l *leader) mayStartJobs(now time.Time) bool {
	if now.Sub(l.disk.looked) >= roomPause {
		l.lookAtDisk()
	}
	paused := l.disk.room <= store.RoomToStop
	if paused && !l.disk.paused {
		l.config.Logger.Error("the disk that holds the pool's log is full: no job starts until it has room")
	} else if !paused && l.disk.paused {
		l.config.Logger.Info("the log's disk has room, and jobs start again")
	}
	l.disk.paused = paused
	return !paused
}

// hasRoomFor says whether a request is worth its bytes. What hosts report is
// always let in, since it frees resources and they have nowhere else to put it.
func (l *leader) hasRoomFor(request *bus.Request) bool {
	switch c := request.Command; {
	case c != nil && c.Chirp != nil:
		return l.lookAtDisk() > store.RoomToStop // It is an edit, though a host brings it.
	case !request.FromUser():
		return true
	case c == nil:
		return l.lookAtDisk() == store.RoomForAll
	case c.Submit != nil:
		_, repeated := l.tx.State.Receipt(c.Submit.Key)
		return repeated || l.lookAtDisk() == store.RoomForAll
	case c.Release != nil || c.Edit != nil:
		return l.lookAtDisk() > store.RoomToStop
	default:
		return l.lookAtDisk() > store.NoRoom
	}
}
