package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/cli/internal/submission"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

func hasFiles(spec *api.JobSpec) bool {
	return len(spec.TransferInputFiles)+len(spec.TransferOutputFiles)+len(spec.TransferOutputRemaps)+len(spec.TransferCheckpointFiles) > 0 ||
		spec.ShouldTransferFiles == events.TransferAlways || spec.OutputDestination != ""
}

// place chooses the job's directory, so that it is the same on any host. It
// reports whether the job's paths are those of its host, wherever that is.
func (c *runCommand) place(ctx context.Context, client *sdk.Client, spec *api.JobSpec, hasHosts bool) (inPlace bool, err error) {
	switch {
	case c.dir != "" && hasFiles(spec):
		return false, errors.New("a job whose files are transferred runs in its scratch directory, so --dir cannot apply; --set initialdir=DIR says where its files are")
	case c.dir != "":
		if spec.SavesFiles() {
			spec.ShouldTransferFiles = events.TransferNever // Or it would run on copies.
		}
		return true, nil
	case hasFiles(spec) && spec.ShouldTransferFiles != events.TransferNever:
		shared, err := submission.Shared(ctx, client)
		if c.scratch || !shared {
			spec.ShouldTransferFiles = events.TransferAlways
		}
		return false, err
	case c.scratch || spec.InitialDir != "" || !hasHosts:
		return false, nil
	}
	shared, err := submission.Shared(ctx, client)
	if dir, lost := os.Getwd(); shared && lost == nil && (openToAll(dir) || runsAsCaller(ctx, client)) {
		// A host that joins later may not share it.
		spec.InitialDir, spec.ShouldTransferFiles = dir, events.TransferNever
	}
	return false, err
}

// runsAsCaller is false for root, whose jobs most agents run as a guest.
func runsAsCaller(ctx context.Context, client *sdk.Client) bool {
	account, err := user.Current()
	if err != nil || account.Uid == "0" {
		return false
	}
	me, err := client.WhoAmI(ctx)
	return err == nil && me.Name == events.UserName(account.Username)
}

func openToAll(dir string) bool {
	const othersMayEnter fs.FileMode = 0o001
	dir, err := filepath.EvalSymlinks(dir)
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err != nil || info.Mode()&othersMayEnter == 0 {
			return false
		}
	}
	return err == nil
}
