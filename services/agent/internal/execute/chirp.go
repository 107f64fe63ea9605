package execute

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/chirp"
)

// giveChirp puts condor_chirp at the end of the PATH of a job that asks for it, since its host may have no condor_* links.
func (j *Job) giveChirp(context.Context) error {
	if !j.task.Spec.WantIOProxy {
		return nil
	}
	program, err := j.runner.installLauncher()
	if err == nil {
		err = os.Symlink(program, filepath.Join(j.runner.scratch, chirp.ProgramName))
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return j.fault(events.HoldCannotStart, "cannot put "+chirp.ProgramName+" in "+j.runner.scratch, err)
	}
	j.env["PATH"] += ":" + j.runner.scratch
	return nil
}
