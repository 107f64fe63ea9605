package execute

import (
	"errors"
	"io"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/services/agent/internal/account"
)

// maxIdleSpools bounds the descriptors that are kept for accounts which may never return.
const maxIdleSpools = 256

// spool hands out files for what jobs print. One that is still there when its job ends
// serves the same account again, which saves a short job most of its file operations.
type spool struct {
	dir string

	mu   sync.Mutex
	idle []idleFile
}

type idleFile struct {
	account *account.Account
	file    *os.File
}

func discard(file *os.File) { _, _ = file.Close(), os.Remove(file.Name()) }

func (s *spool) get(who *account.Account) (*os.File, error) {
	if file := s.reuse(who); file != nil {
		return file, nil
	}
	file, err := os.CreateTemp(s.dir, "")
	if err != nil {
		return nil, err
	}
	// The job owns it, or it could not open /dev/stdout.
	_, err = unix.FcntlInt(file.Fd(), unix.F_SETFL, unix.O_APPEND)
	if err := errors.Join(err, who.Give(file.Name())); err != nil {
		discard(file)
		return nil, err
	}
	return file, nil
}

func (s *spool) reuse(who *account.Account) *os.File {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, idle := range slices.Backward(s.idle) {
		if idle.account.Same(who) {
			s.idle = slices.Delete(s.idle, i, i+1)
			return idle.file
		}
	}
	return nil
}

func (s *spool) put(who *account.Account, file *os.File, shared bool) {
	if shared || renew(file) != nil {
		discard(file)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.idle) == maxIdleSpools {
		discard(s.idle[0].file)
		s.idle = s.idle[1:]
	}
	s.idle = append(s.idle, idleFile{who, file})
}

// renew undoes what a job did to a file's content, offset and flags.
func renew(file *os.File) error {
	if sizeOf(file) != 0 {
		if err := file.Truncate(0); err != nil {
			return err
		}
	}
	_, seekErr := file.Seek(0, io.SeekStart)
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETFL, unix.O_APPEND)
	return errors.Join(seekErr, err)
}

// sizeOf returns -1 if it cannot tell.
func sizeOf(file *os.File) int64 {
	var stat unix.Stat_t
	if unix.Fstat(int(file.Fd()), &stat) != nil {
		return -1
	}
	return stat.Size
}

// shortContent returns what a spool file has, if that is little enough to be kept with the job's result.
func shortContent(file *os.File, size int64) []byte {
	const short = 4 << 10
	if size <= 0 || size > short {
		return nil
	}
	content := make([]byte, size)
	if _, err := file.ReadAt(content, 0); err != nil {
		return nil
	}
	return content
}

func (s *spool) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, idle := range s.idle {
		discard(idle.file)
	}
	s.idle = nil
}
