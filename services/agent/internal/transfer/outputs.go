package transfer

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"

	"golang.org/x/net/http/httpproxy"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// Outputs is what a run left on its host. It is stored as JSON, and is all that a later agent needs to send it.
type Outputs struct {
	Run   hostapi.RunID   `json:"run"`
	Job   events.JobID    `json:"job"`
	Owner events.UserName `json:"owner"`
	Node  int             `json:"node,omitempty"`
	// Finished says that the job ran its course. Any other sends only what it printed, and may lose that.
	Finished bool `json:"finished,omitempty"`
	// Saves says that it did not, and keeps its files for its next attempt.
	Saves bool `json:"saves,omitempty"`
	// Spec is nil for a job that used its files in place.
	Spec *events.JobSpec `json:"spec,omitempty"`
	// Dir is the job's scratch directory, if anything in it is wanted, and Changed its new or changed top-level files.
	Dir     string         `json:"dir,omitempty"`
	Changed []api.FileName `json:"changed,omitempty"`
	// Stdout and stderr are Held here if they are short, or in the agent's files that Spooled names, or in those of Dir that Named does.
	Held    [2][]byte `json:"held,omitzero"`
	Spooled [2]string `json:"spooled,omitzero"`
	Named   [2]string `json:"named,omitzero"`
	// Limit, if set, is the most that may be sent.
	Limit events.Megabytes `json:"limit_mb,omitempty"`
	// Boot is the kernel's boot id, for as long as the files may not have reached the disk.
	Boot string `json:"boot,omitempty"`

	// Proxies are the job's own, for its output_destination.
	Proxies httpproxy.Config `json:"proxies,omitzero"`

	// progress spares a second try what the first has done.
	progress *progress
}

// ReturnsFiles reports whether more than its streams may go back from a job that travels.
func ReturnsFiles(spec *events.JobSpec) bool {
	return len(spec.TransferOutputFiles) > 0 || !spec.NoOutputFiles &&
		(path.IsAbs(spec.InitialDir) || spec.ShouldTransferFiles == events.TransferAlways || len(spec.TransferOutputRemaps) > 0 || spec.OutputDestination != "")
}

// gather scans the listed outputs, or else every new or changed top-level file.
// If a listed one fails, it adds those files too, as the job's work is in them.
func (s *sending) gather(ctx context.Context, root *os.Root) (trees []manifest.Tree, fault error) {
	spec, room := s.Spec, manifest.MaxEntries-len(s.Spooled)
	add := func(name string) error {
		tree, err := s.disk(s.who).ScanIn(ctx, root, name)
		if len(tree.Entries) > room {
			return cmp.Or(err, manifest.ErrTooMany)
		}
		if len(tree.Entries) > 0 {
			trees, room = append(trees, tree), room-len(tree.Entries)
		}
		return err
	}
	if s.Saves && len(spec.TransferCheckpointFiles) > 0 {
		for _, name := range spec.TransferCheckpointFiles {
			// An evicted job may not have come to writing them all, but then that set is no match for a checkpoint.
			if err := add(name); spec.CheckpointExitCode != 0 || !errors.Is(err, fs.ErrNotExist) {
				fault = cmp.Or(fault, err)
			}
		}
		return trees, fault
	}
	for _, name := range spec.TransferOutputFiles {
		// An unfinished job, or a gang's other nodes, need not write them all, and a stream goes back anyway.
		optional := s.Saves || s.Node > 0 || name == spec.Output || name == spec.Error
		if err := add(name); !optional || !errors.Is(err, fs.ErrNotExist) {
			fault = cmp.Or(fault, err)
		}
	}
	if fault == nil && len(spec.TransferOutputFiles) > 0 && !s.Saves {
		return trees, nil
	}
	for _, name := range s.Changed {
		if !slices.Contains(spec.TransferOutputFiles, string(name)) {
			fault = cmp.Or(fault, add(string(name)))
		}
	}
	return trees, fault
}
