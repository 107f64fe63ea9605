package submitfile

import "testing"

func TestCheckpointCommands(t *testing.T) {
	check(t, []example{
		{text: "checkpoint_exit_code = 85 / transfer_checkpoint_files = a, d$(Process)", jobs: `[{"checkpoint_exit_code":85,"transfer_checkpoint_files":["a","d0"]}]`},
		{text: `+SuccessCheckpointExitCode = 85 / +WantFTOnCheckpoint = True / +TransferCheckpoint = "a"`, jobs: `[{"checkpoint_exit_code":85,"transfer_checkpoint_files":["a"],"attributes":null}]`},
		{text: "+CheckpointExitCode = 77", jobs: `[{"checkpoint_exit_code":77}]`},
		{text: "checkpoint_exit_code = 0", err: "job.sub:2: checkpoint_exit_code = 0: must be an exit code from 1 to 255"},
		{text: "+WantFTOnCheckpoint = true", err: "only if, it has a checkpoint_exit_code"},
		{text: "erase_output_and_error_on_restart = False", jobs: `[{"append_output":true}]`},
		{text: "+EraseOutputAndErrorOnRestart = true", jobs: `[{"append_output":null}]`},
	})
}
