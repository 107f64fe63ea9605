package submitfile

import (
	"cmp"
	"errors"
)

func checkpointRule() rule {
	code, appends := commandOf("checkpoint_exit_code"), commandOf("append_output")
	return group((*job).applyCheckpoints, code,
		command{name: "CheckpointExitCode", attribute: "CheckpointExitCode", field: code.field},
		command{name: "WantFTOnCheckpoint", attribute: "WantFTOnCheckpoint", field: code.field},
		appends)
}

func (j *job) applyCheckpoints() error {
	const erase, want = "erase_output_and_error_on_restart", "WantFTOnCheckpoint"
	code, codeErr := optional(j, "checkpoint_exit_code", parseCheckpointCode)
	other, otherErr := optional(j, "CheckpointExitCode", parseCheckpointCode)
	wanted, wantErr := optional(j, want, parseBool)
	erases, eraseErr := optional(j, erase, parseBool)
	j.spec.CheckpointExitCode, j.spec.AppendOutput = cmp.Or(code, other), j.value(erase) != "" && !erases
	if err := cmp.Or(codeErr, otherErr, wantErr, eraseErr); err != nil {
		return err
	}
	if j.value(want) != "" && wanted != (j.spec.CheckpointExitCode != 0) {
		return j.fault(want, errors.New("a job takes checkpoints if, and only if, it has a checkpoint_exit_code"))
	}
	return nil
}

func parseCheckpointCode(text string) (int, error) {
	code, err := parseInteger(text)
	if err == nil && (code < 1 || code > 255) {
		err = errors.New("must be an exit code from 1 to 255 that the program uses for nothing else, such as 85")
	}
	return code, err
}
