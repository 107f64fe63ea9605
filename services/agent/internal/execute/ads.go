package execute

import (
	"context"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// adFiles are the job's ClassAd and its slot's, in the scratch directory. The
// agent writes them through descriptors alone, since the directory is the job's.
type adFiles [2]*os.File

const (
	jobAdFile     = "/.job.ad"
	machineAdFile = "/.machine.ad"
)

// createAdFiles is for a directory that is still the agent's.
func createAdFiles(dir string) (files adFiles, err error) {
	for i, name := range [...]string{jobAdFile, machineAdFile} {
		fd, err := unix.Open(dir+name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o444)
		if err != nil {
			return files, err
		}
		files[i] = os.NewFile(uintptr(fd), name)
		if err := files[i].Chmod(0o444); err != nil { // whatever the agent's umask
			return files, err
		}
	}
	return files, nil
}

func (files *adFiles) close() {
	for _, file := range files {
		_ = file.Close() // it may be nil
	}
	*files = adFiles{}
}

// writeAds comes before the inputs, so that the files do not count as the job's outputs.
func (j *Job) writeAds(context.Context) error {
	for i, text := range [...][]byte{hostapi.UnpackAd(j.task.JobAd), []byte(j.run.MachineAd)} {
		if err := overwrite(j.ads[i], text); err != nil {
			return j.fault(events.HoldCannotStart, "cannot write the job's ads in "+j.runner.scratch, err)
		}
	}
	return nil
}

// overwrite truncates only where it must, which costs several times as much as the write.
func overwrite(file *os.File, text []byte) error {
	if _, err := file.WriteAt(text, 0); err != nil {
		return err
	}
	end, err := file.Seek(0, io.SeekEnd)
	if err == nil && end > int64(len(text)) {
		err = file.Truncate(int64(len(text)))
	}
	return err
}
