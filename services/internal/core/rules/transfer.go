package rules

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
)

// checkTransfer refuses lists of files that no host could honour.
func checkTransfer(s *events.JobSpec) error {
	if _, ok := s.Umask.Bits(); !ok && s.Umask != "" {
		return invalid("umask", "%.20q is not an octal number up to 777, such as 027", s.Umask)
	}
	if s.ShouldTransferFiles == events.TransferNever && len(s.TransferInputFiles)+len(s.TransferOutputFiles)+len(s.TransferOutputRemaps) > 0 {
		return invalid("should_transfer_files", "is no, but the job lists files to transfer or remap; drop those, or use if_needed")
	}
	// What begins with a macro of the slot may yet be absolute.
	relative := func(name string) bool { return !path.IsAbs(name) && !strings.HasPrefix(name, "$$(") }
	for _, name := range s.TransferInputFiles {
		if name == "" {
			return invalid("transfer_input_files", "has an empty name")
		}
		if relative(name) && relative(s.InitialDir) && !manifest.IsURL(name) {
			return invalid("transfer_input_files", "%.200q is relative, which needs an absolute initial_dir", name)
		}
	}
	for _, name := range s.TransferOutputFiles {
		if !filepath.IsLocal(name) {
			return invalid("transfer_output_files", "%.200q is not within the job's directory; to send a file elsewhere, use transfer_output_remaps", name)
		}
	}
	for _, from := range sortedKeys(s.TransferOutputRemaps) {
		if to := s.TransferOutputRemaps[from]; !filepath.IsLocal(from) || to == "" || hasNUL(from+to) {
			return invalid("transfer_output_remaps", "%.200q = %.200q does not give a path for a name within the job's directory", from, to)
		}
	}
	return nil
}
