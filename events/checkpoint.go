package events

import "fmt"

// HoldCheckpoint is for a job whose checkpoint could not be stored.
const HoldCheckpoint HoldCode = 36

// JobCheckpointed says that the pool has a whole checkpoint, from which the job's next attempt starts.
type JobCheckpointed struct {
	ClaimRef
	// Number grows with each of the job's checkpoints, through all its attempts.
	Number int `json:"number"`
	// Saved is the manifest of its files, and Bytes their size.
	Saved Digest `json:"saved,omitempty"`
	Bytes int64  `json:"bytes,omitempty"`
}

// Type implements [Data].
func (*JobCheckpointed) Type() Type { return TypeJobCheckpointed }

func (e *JobCheckpointed) sentence() string {
	return fmt.Sprintf("stored checkpoint %d on %s, of %s", e.Number, e.Host, count(int(e.Bytes), "byte"))
}

// KeepsPrinted reports whether a later attempt adds to what the job has printed.
func (s *JobSpec) KeepsPrinted() bool { return s.AppendOutput || s.CheckpointExitCode != 0 }

// SavesFiles reports whether the job, where it runs on copies, keeps files for a later attempt.
func (s *JobSpec) SavesFiles() bool {
	return s.CheckpointExitCode != 0 || s.WhenToTransferOutput == OutputOnExitOrEvict
}
