package execute

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/services/agent/internal/transfer"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// outbox keeps runs' outputs until the pool has them, through restarts of the
// agent. Files get there by renaming, so it has a directory on each filesystem.
type outbox struct {
	// printed is beside the spool, and scratch beside the jobs' scratch directories.
	printed, scratch string
	boot             string
	mending          sync.Mutex
}

func openOutbox(dataDir, scratch string) (*outbox, error) {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	b := &outbox{printed: filepath.Join(dataDir, "outbox"), scratch: scratch + "-outbox", boot: strings.TrimSpace(string(boot))}
	if !isOwnDir(b.scratch) {
		err = errors.Join(err, unlessSick(b.scratch, makeScratchRoot(b.scratch)))
	}
	return b, errors.Join(err, os.MkdirAll(b.printed, 0o700))
}

// isOwnDir tells an earlier agent's directory from one that anyone made in /tmp, or could have filled.
func isOwnDir(dir string) bool {
	var stat unix.Stat_t
	return unix.Lstat(dir, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR && int(stat.Uid) == os.Geteuid() && stat.Mode&0o022 == 0
}

// takeScratch returns where a scratch directory is from now on.
func (b *outbox) takeScratch(run hostapi.RunID, dir string) string {
	if b.mend() != nil {
		return dir
	}
	return move(dir, filepath.Join(b.scratch, strconv.FormatInt(int64(run), 10)))
}

// mend makes the directory anew only where it can hold no other run's outputs.
func (b *outbox) mend() error {
	b.mending.Lock()
	defer b.mending.Unlock()
	err := checkOurs(b.scratch)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, errTakenOver) {
		return makeScratchRoot(b.scratch)
	}
	return err
}

// move returns where the file is. One that cannot move can still be sent, by this agent.
func move(from, to string) string {
	if os.Rename(from, to) != nil {
		return from
	}
	return to
}

func pathsOf(o *transfer.Outputs) (paths []string) {
	for _, path := range []string{o.Dir, o.Spooled[0], o.Spooled[1]} {
		if path != "" {
			paths = append(paths, path)
		}
	}
	return paths
}

// Sync makes outputs outlast a reboot, as they may wait for long.
func (r *Runner) Sync(o *transfer.Outputs) {
	for _, path := range pathsOf(o) {
		file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW, 0)
		if err != nil || errors.Join(unix.Syncfs(int(file.Fd())), file.Close()) != nil {
			return
		}
	}
	o.Boot = ""
}

// Has reports whether outputs that an earlier agent left are whole. A power cut may have cut short those that it had not synced.
func (r *Runner) Has(o *transfer.Outputs) bool {
	for _, path := range pathsOf(o) {
		if _, err := os.Lstat(path); err != nil || path == o.Dir && !isOwnDir(filepath.Dir(path)) {
			return false
		}
	}
	return o.Boot == "" || o.Boot == r.outbox.boot
}

// Discard removes outputs from the host.
func (r *Runner) Discard(o *transfer.Outputs) {
	for _, path := range pathsOf(o) {
		if err := removeTree(path); err != nil {
			r.log.Warn("cannot remove a job's outputs", "job", o.Job, "error", err)
		}
	}
}

// DiscardOthers removes whatever else earlier agents left in the outbox.
func (r *Runner) DiscardOthers(wanted []*transfer.Outputs) {
	keep := map[string]bool{}
	for _, o := range wanted {
		for _, path := range pathsOf(o) {
			keep[path] = true
		}
	}
	for _, dir := range []string{r.outbox.printed, r.outbox.scratch} {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if path := filepath.Join(dir, entry.Name()); !keep[path] {
				_ = removeTree(path) // or else the next agent does
			}
		}
	}
}
