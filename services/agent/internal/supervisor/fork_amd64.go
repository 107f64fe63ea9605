package supervisor

import (
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// vfork blocks its own thread alone, until the child has ended or become the command. It returns the pid, or minus an errno.
func vfork(p *plan) int

// start returns the pid of a child that is on its way to becoming the command.
func (p *plan) start(group *cgroup) (int, error) {
	p.errno = new(uint32)
	p.cloneWith(unix.CLONE_VM|unix.CLONE_VFORK|unix.CLONE_PARENT_SETTID, group)
	done := make(chan int, 1)
	go func() { done <- vfork(p) }()
	for {
		select {
		case result := <-done:
			if result < 0 {
				return 0, syscall.Errno(-result)
			}
			return result, nil
		case <-time.After(2 * time.Millisecond):
			if pid := atomic.LoadInt32(&p.pid); pid != 0 {
				return int(pid), nil
			}
		}
	}
}
