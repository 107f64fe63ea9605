package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// compactAfter is the size at which the results file drops what the pool has acknowledged.
const compactAfter = 256 << 10

// results keeps the ends of runs until the pool has them. Each is one line
// appended to a file. An acknowledged one may stay a while, as a report is safe
// to repeat. Nothing is synced: after a power cut the job runs again, like those beside it.
type results struct {
	// dir is empty, and file nil, for an agent without a data directory.
	dir string

	mu      sync.Mutex
	file    *os.File
	size    int
	pending map[hostapi.RunID]result
}

// result is an Ended report, with the owner of the output that goes with it.
type result struct {
	hostapi.Report
	Owner events.UserName `json:"owner"`
}

func (r *results) path() string { return filepath.Join(r.dir, "results.jsonl") }

func openResults(dir string) (*results, error) {
	r := &results{dir: dir, pending: map[hostapi.RunID]result{}}
	text, err := os.ReadFile(r.path())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for line := range bytes.Lines(text) {
		// A line that a crash or a full disk cut short is a run that is lost.
		if kept := (result{}); json.Unmarshal(line, &kept) == nil && kept.Result != nil {
			r.pending[kept.Run] = kept
		}
	}
	return r, errors.Join(r.rewrite(), r.tidyOutbox())
}

func (r *results) rewrite() error {
	var text []byte
	for _, kept := range r.pending {
		text = appendResult(text, kept)
	}
	file, err := os.OpenFile(r.path()+".new", os.O_CREATE|os.O_TRUNC|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	if _, err = file.Write(text); err == nil {
		err = os.Rename(file.Name(), r.path())
	}
	if err != nil {
		return errors.Join(err, file.Close())
	}
	_ = r.file.Close()
	r.file, r.size = file, 0
	return nil
}

func appendResult(text []byte, kept result) []byte {
	line, _ := json.Marshal(kept) // Its numbers are finite.
	return append(append(text, line...), '\n')
}

// keep remembers a result. After an error it is in memory alone.
func (r *results) keep(kept result) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pending[kept.Run] = kept
	if r.file == nil {
		return nil
	}
	n, err := r.file.Write(appendResult(nil, kept))
	r.size += n
	return err
}

// forget drops the results among the reports, and their output.
func (r *results) forget(reports ...hostapi.Report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, report := range reports {
		if report.Kind == hostapi.Ended {
			delete(r.pending, report.Run)
			r.discardOutput(report)
		}
	}
	if r.size > compactAfter {
		_ = r.rewrite() // the old file serves until the next try
	}
}

func (r *results) all() []result {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(maps.Values(r.pending), func(a, b result) int { return cmp.Compare(a.Run, b.Run) })
}

func (r *results) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = r.rewrite() // as in forget
	_ = r.file.Close()
	r.file = nil
}

// outputPath is where a run's output waits for its upload.
func (r *results) outputPath(run hostapi.RunID, stream hostapi.Stream) string {
	return filepath.Join(r.dir, "outbox", fmt.Sprintf("%d.%s", run, stream))
}

func (r *results) discardOutput(report hostapi.Report) {
	for _, stream := range hostapi.Streams() {
		if *stream.Artifact(&report.Result.Artifacts) != "" {
			_ = os.Remove(r.outputPath(report.Run, stream)) // or else by the next tidyOutbox
		}
	}
}

// tidyOutbox removes the output that belongs to no result.
func (r *results) tidyOutbox() error {
	dir := filepath.Join(r.dir, "outbox")
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		var run hostapi.RunID
		if _, err := fmt.Sscanf(entry.Name(), "%d.", &run); err != nil || r.pending[run].Result == nil {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	return os.MkdirAll(dir, 0o700)
}
