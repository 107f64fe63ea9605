package store

import "syscall"

// Room is what a disk has space for.
type Room int

// The degrees of room, from least to most.
const (
	NoRoom Room = iota
	// RoomToStop starts no job either. What is left is for the jobs that run to
	// end, and for users to remove and hold, which no loop can then take from them.
	RoomToStop
	// RoomToFinish refuses submissions, files and snapshots, so that the
	// jobs in the queue can still run and end.
	RoomToFinish
	RoomForAll
)

// lastPages is what NATS may need beside a message: it takes a failed write hard.
const lastPages = 32 << 10

// Disk is the space on a disk, in bytes.
type Disk struct {
	Free int64 `json:"free"`
	// Reserve is what new work leaves free: 128 MiB, or an eighth of a small disk.
	Reserve int64 `json:"reserve"`
}

// DiskOf looks at the disk of dir.
func DiskOf(dir string) Disk {
	var fs syscall.Statfs_t
	if syscall.Statfs(dir, &fs) != nil || fs.Blocks == 0 {
		return Disk{Free: 1 << 62} // The write itself will tell.
	}
	block := float64(fs.Bsize)
	return Disk{Free: int64(min(float64(fs.Bavail)*block, 1<<62)), Reserve: int64(min(128<<20, float64(fs.Blocks)*block/8))}
}

// Room judges the disk as it would be with size more bytes on it.
func (d Disk) Room(size int) Room {
	switch free := d.Free - int64(size); {
	case free < lastPages:
		return NoRoom
	case free < d.Reserve/2:
		return RoomToStop
	case free < d.Reserve:
		return RoomToFinish
	default:
		return RoomForAll
	}
}

// DiskRoom judges the disk of dir as it would be with size more bytes on it.
func DiskRoom(dir string, size int) Room { return DiskOf(dir).Room(size) }
