package rules

import (
	"path/filepath"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// HostRun names a run by its host.
type HostRun struct {
	Host events.HostName `json:"host"`
	Run  events.Seq      `json:"run"`
}

// activeClaim returns the claim of a run that the calling host still has.
func (tx *Tx) activeClaim(r HostRun) (*projection.Claim, error) {
	if h := tx.State.Host(r.Host); h != nil {
		for c := range h.Runs() {
			if c.Run == r.Run && c.Phase == projection.Active {
				return c, nil
			}
		}
	}
	return nil, refuse(Forbidden, "%s has no run %d", r.Host, r.Run)
}

// Checkpoint is one whose files the gateway has found in the store.
type Checkpoint struct {
	HostRun
	hostapi.Checkpoint
	Bytes int64 `json:"bytes"`
}

// checkpoint passes over one that comes late or again, and one that has nothing new.
func (tx *Tx) checkpoint(taken *Checkpoint) error {
	c, err := tx.activeClaim(taken.HostRun)
	if err != nil {
		return err
	}
	if c.Job.Attempt.Spec.Get().CheckpointExitCode == 0 {
		return refuse(Invalid, "job %s has no checkpoint_exit_code", c.JobID)
	}
	if saved := c.Job.History().Saved; taken.Number > c.Job.Setbacks().Checkpoints && (len(saved) == 0 || saved[0] != taken.Saved) {
		tx.emit(c.Host.Name.Actor(), &events.JobCheckpointed{ClaimRef: c.Ref(), Number: taken.Number, Saved: taken.Saved, Bytes: taken.Bytes})
	}
	return nil
}

func checkCheckpoints(s *events.JobSpec) error {
	const needs = "needs checkpoint_exit_code, or when_to_transfer_output = on_exit_or_evict"
	inPlace := s.ShouldTransferFiles == events.TransferNever
	switch {
	case s.CheckpointExitCode != 0 && s.Universe == events.Parallel:
		return invalid("checkpoint_exit_code", "is not for a parallel job, whose nodes would have to start again together; use when_to_transfer_output = on_exit_or_evict")
	case s.CheckpointExitCode != 0 && s.Interactive != "":
		return invalid("checkpoint_exit_code", "is not for an interactive job, whose input cannot be read again")
	case s.CheckpointExitCode != 0 && s.CheckpointExitCode == s.SuccessExitCode:
		return invalid("checkpoint_exit_code", "is also the success_exit_code, so the job could never succeed")
	case len(s.TransferCheckpointFiles) > 0 && inPlace:
		return invalid("should_transfer_files", "is no, but the job has transfer_checkpoint_files; drop those, or use if_needed")
	case len(s.TransferCheckpointFiles) > 0 && !s.SavesFiles():
		return invalid("transfer_checkpoint_files", needs)
	case s.AppendOutput && !s.SavesFiles() && !inPlace:
		return invalid("append_output", "(erase_output_and_error_on_restart = false) "+needs+", or should_transfer_files = no")
	}
	for _, name := range s.TransferCheckpointFiles {
		if !filepath.IsLocal(name) {
			return invalid("transfer_checkpoint_files", "%.200q is not within the job's directory", name)
		}
	}
	return nil
}
