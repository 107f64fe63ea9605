package manifest

import (
	"os"
	"syscall"
)

// CloseProgram closes a file that was written to be run, at name within root. A child that this process forked
// meanwhile holds it open for writing until its own exec, and so long the kernel answers "text file busy".
// The child shares a lock that is taken here, and a second lock waits for it to let go.
func CloseProgram(file *os.File, root *os.Root, name string) error {
	locked := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
	if err := file.Close(); err != nil || !locked {
		return err
	}
	if again, err := root.OpenFile(name, ReadFlags, 0); err == nil {
		defer again.Close()
		_ = syscall.Flock(int(again.Fd()), syscall.LOCK_SH)
	}
	return nil
}
