package store

import "syscall"

// DiskRoom judges the disk of dir as it would be with size more bytes on it.
// New work leaves 128 MiB free, or an eighth of a small disk, and the queue
// may use three quarters of that to finish.
func DiskRoom(dir string, size int) Room {
	var fs syscall.Statfs_t
	if syscall.Statfs(dir, &fs) != nil || fs.Blocks == 0 {
		return RoomForAll // The write itself will tell.
	}
	block := float64(fs.Bsize)
	free, reserve := float64(fs.Bavail)*block-float64(size), min(128<<20, float64(fs.Blocks)*block/8)
	switch {
	case free < reserve/4:
		return NoRoom
	case free < reserve:
		return RoomToFinish
	default:
		return RoomForAll
	}
}
