package agent

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/events"
)

// dataDir is a data directory that this agent alone uses.
type dataDir struct {
	path string
	id   events.AgentID
	// identity is the file with the id, which is also the lock.
	identity *os.File
}

func openDataDir(path string) (*dataDir, error) {
	if path == "" {
		return nil, errors.New("the agent needs a data directory")
	}
	// Others may pass through it, to reach their jobs' scratch directories.
	if err := errors.Join(os.MkdirAll(filepath.Dir(filepath.Clean(path)), 0o700), os.MkdirAll(path, 0o711)); err != nil {
		return nil, fmt.Errorf("making the data directory: %w", err)
	}
	path, err := filepath.Abs(path)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return nil, err
	}
	d := &dataDir{path: path}
	if d.identity, err = os.OpenFile(filepath.Join(path, "agent.id"), os.O_CREATE|os.O_RDWR, 0o600); err != nil {
		return nil, err
	}
	if err := d.identify(); err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

func (d *dataDir) identify() error {
	if err := unix.Flock(int(d.identity.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		return fmt.Errorf("the data directory %s is in use by another agent; give each its own with --data", d.path)
	} else if err != nil {
		return fmt.Errorf("locking %s: %w", d.identity.Name(), err)
	}
	text, err := io.ReadAll(d.identity)
	if d.id = events.AgentID(strings.TrimSpace(string(text))); err != nil || d.id != "" {
		return err
	}
	d.id = events.AgentID(rand.Text())
	_, err = fmt.Fprintln(d.identity, d.id)
	return errors.Join(err, d.identity.Sync())
}

func (d *dataDir) close() {
	_ = unix.Flock(int(d.identity.Fd()), unix.LOCK_UN) // A child that has not reached its exec would keep it.
	_ = d.identity.Close()
}
