package rules

import (
	"path/filepath"
	"strings"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
)

func checkURLs(s *events.JobSpec) error {
	for _, source := range manifest.URLs(s) {
		if err := manifest.CheckInputURL(source.Path); err != nil {
			return invalid("transfer_input_files", "%v", err)
		}
	}
	for _, from := range sortedKeys(s.TransferOutputRemaps) {
		switch to := s.TransferOutputRemaps[from]; {
		case manifest.IsURL(to):
			return invalid("transfer_output_remaps", "%.200q is a URL; use output_destination", to)
		case s.OutputDestination != "" && to != "/dev/null" && !filepath.IsLocal(to):
			return invalid("transfer_output_remaps", "%.200q is not within output_destination", to)
		}
	}
	if s.OutputDestination == "" {
		return nil
	}
	if s.ShouldTransferFiles == events.TransferNever {
		return invalid("should_transfer_files", "is no, but the job has an output_destination; drop that, or use if_needed")
	}
	if err := manifest.CheckURL(s.OutputDestination); err != nil {
		return invalid("output_destination", "%v", err)
	}
	if _, local := manifest.LocalPath(s.OutputDestination); !local && strings.Contains(s.OutputDestination, "#") {
		return invalid("output_destination", "must have no fragment; write # as %%23")
	}
	return nil
}
