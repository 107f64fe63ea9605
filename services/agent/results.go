package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/roost-sched/roost/services/agent/internal/transfer"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// compactAfter is the size at which the results file drops what the pool has acknowledged.
const compactAfter = 256 << 10

// results keeps the ends of runs until the pool has them. Each is one line
// appended to a file. An acknowledged one may stay a while, as a report is safe
// to repeat. Only one whose outputs wait is synced: after a power cut any other job runs again, like those beside it.
type results struct {
	// dir is empty, and file nil, for an agent without a data directory.
	dir string

	mu      sync.Mutex
	file    *os.File
	size    int
	pending map[hostapi.RunID]result
}

// result is an Ended or a Sent report, with the outputs that the pool still lacks.
type result struct {
	hostapi.Report
	Outputs *transfer.Outputs `json:"outputs,omitempty"`
}

// synced says that its outputs would outlast a power cut. Without their result, the next agent deletes them.
func (r *result) synced() bool { return r.Outputs != nil && r.Outputs.Boot == "" }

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
	return r, r.rewrite()
}

func (r *results) rewrite() error {
	var text []byte
	synced := false
	for _, kept := range r.pending {
		text, synced = appendResult(text, kept), synced || kept.synced()
	}
	file, err := os.OpenFile(r.path()+".new", os.O_CREATE|os.O_TRUNC|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	if _, err = file.Write(text); err == nil && synced {
		err = file.Sync()
	}
	if err == nil {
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
	// A full disk may have left the last line without its end.
	n, err := r.file.Write(appendResult([]byte{'\n'}, kept))
	if r.size += n; err == nil && kept.synced() {
		err = r.file.Sync()
	}
	return err
}

// forget drops the results that the reports give whole.
func (r *results) forget(reports ...hostapi.Report) {
	for _, report := range reports {
		if report.Result != nil && !report.Result.Artifacts.Unsent {
			r.drop(report.Run)
		}
	}
}

func (r *results) drop(run hostapi.RunID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.pending, run)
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
	_ = r.rewrite() // as in drop
	_ = r.file.Close()
	r.file = nil
}

// outputs returns those that the results still have.
func (r *results) outputs() (left []*transfer.Outputs) {
	for _, kept := range r.all() {
		if kept.Outputs != nil {
			left = append(left, kept.Outputs)
		}
	}
	return left
}
