package execute

import (
	"io/fs"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/account"
)

// idleTime is how long an untouched scratch directory waits for another job.
const idleTime = time.Second

// idleScratch passes on the scratch directories that jobs left as they found them.
// For a short job, making one with its ad files costs more than all its other steps.
type idleScratch struct {
	mu   sync.Mutex
	dirs []idleDir
	made int
	// sweep is set while there are any.
	sweep *time.Timer
}

// idleDir serves only the same owner and account again.
type idleDir struct {
	owner   events.UserName
	account *account.Account
	path    string
	ads     adFiles
	dated   time.Time
}

// take gives a job one at its path, and reports whether there was any.
func (s *idleScratch) take(j *Job, path string) bool {
	s.mu.Lock()
	i := slices.IndexFunc(s.dirs, func(d idleDir) bool { return d.owner == j.task.Owner && d.account == j.account })
	if i < 0 {
		s.mu.Unlock()
		return false
	}
	dir := s.dirs[i]
	s.dirs = slices.Delete(s.dirs, i, i+1)
	s.mu.Unlock()
	if unix.Rename(dir.path, path) != nil {
		dir.remove()
		return false
	}
	j.scratch, j.ads, j.dated = path, dir.ads, dir.dated
	return true
}

// put takes a job's directory if it is untouched, and reports whether it did.
func (s *idleScratch) put(j *Job) bool {
	if !untouched(j.scratch, j.dated) {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.made++
	dir := idleDir{j.task.Owner, j.account, j.runner.scratch + "/.idle-" + strconv.Itoa(s.made), j.ads, j.dated}
	if unix.Rename(j.scratch, dir.path) != nil {
		return false
	}
	s.dirs, j.ads = append(s.dirs, dir), adFiles{}
	if s.sweep == nil {
		s.sweep = time.AfterFunc(idleTime, s.clear)
	}
	return true
}

func (s *idleScratch) clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sweep != nil {
		s.sweep.Stop()
	}
	for i := range s.dirs {
		s.dirs[i].remove()
	}
	s.dirs, s.sweep = nil, nil
}

func (d *idleDir) remove() {
	d.ads.close()
	_ = removeTree(d.path) // or else with the scratch root
}

// untouched reports whether a directory still has the mode and the time that makeScratch gave it.
func untouched(dir string, dated time.Time) bool {
	info, err := os.Lstat(dir)
	return err == nil && info.Mode() == fs.ModeDir|0o700 && info.ModTime().Equal(dated)
}
