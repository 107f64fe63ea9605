package submitfile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/macro"
	"github.com/roost-sched/roost/internal/manifest"
)

// checkTransferMode refuses, as HTCondor does, files to transfer in a job that transfers none.
func (j *job) checkTransferMode() error {
	if j.spec.ShouldTransferFiles != events.TransferNever || len(j.spec.TransferInputFiles)+len(j.spec.TransferOutputFiles) == 0 {
		return nil
	}
	return j.fault("should_transfer_files", errors.New("the job also lists files to transfer; drop the lists, or use IF_NEEDED"))
}

func refuseURL(path string) error {
	if manifest.IsURL(path) {
		return fmt.Errorf("%s is a URL, which only transfer_input_files and output_destination take", macro.Excerpt(path))
	}
	return nil
}

func parseFiles(text string) ([]string, error) { return splitFiles(text, refuseURL) }

func parseInputs(text string) ([]string, error) { return splitFiles(text, manifest.CheckInputURL) }

// splitFiles splits at commas alone: a file's name may have spaces.
func splitFiles(text string, checkURL func(string) error) ([]string, error) {
	var files []string
	for name := range strings.FieldsFuncSeq(unquote(text), func(r rune) bool { return r == ',' || r == '\n' }) {
		if name = strings.TrimSpace(name); manifest.IsURL(name) {
			if err := checkURL(name); err != nil {
				return nil, err
			}
		}
		if name != "" {
			files = append(files, name)
		}
	}
	return files, nil
}

func (j *job) applyDestination() (err error) {
	j.spec.OutputDestination, err = optional(j, "output_destination", func(text string) (string, error) {
		return unquote(text), manifest.CheckURL(unquote(text))
	})
	return err
}

func (j *job) applyInputFiles() error {
	j.spec.TransferInputFiles = nil
	for _, name := range []string{"transfer_input_files", "transfer_common_input", "public_input_files"} {
		files, err := optional(j, name, parseInputs)
		if err != nil {
			return err
		}
		j.spec.TransferInputFiles = append(j.spec.TransferInputFiles, files...)
	}
	j.textBytes += perString * len(j.spec.TransferInputFiles)
	return nil
}

func (j *job) applyOutputFiles() (err error) {
	j.spec.TransferOutputFiles, err = optional(j, "transfer_output_files", parseFiles)
	j.textBytes += perString * len(j.spec.TransferOutputFiles)
	j.spec.NoOutputFiles = j.value("transfer_output_files") != "" && len(j.spec.TransferOutputFiles) == 0
	return err
}

func (j *job) applyOutputTime() (err error) {
	const name = "when_to_transfer_output"
	j.spec.WhenToTransferOutput, err = optional(j, name, func(text string) (events.OutputTime, error) {
		// Old files say NEVER beside should_transfer_files = NO.
		if strings.EqualFold(text, "never") {
			return "", nil
		}
		choice, err := parseChoice(unquote(text), events.FieldNamed(name).Choices)
		return events.OutputTime(choice), err
	})
	return err
}

// parseRemaps reads "name = new name; …", in which a backslash escapes = and ;.
func parseRemaps(text string) (map[string]string, error) {
	var remaps map[string]string
	unescape := func(name string) string {
		return strings.ReplaceAll(strings.ReplaceAll(strings.TrimSpace(name), `\=`, "="), `\;`, ";")
	}
	for rest := unquote(text); rest != ""; {
		var remap string
		if remap, rest = cutUnescaped(rest, ';'); strings.TrimSpace(remap) == "" {
			continue
		}
		from, to := cutUnescaped(remap, '=')
		if from, to = unescape(from), unescape(to); from == "" || to == "" {
			return nil, fmt.Errorf("%q is not name = new name", macro.Excerpt(remap))
		}
		if err := refuseURL(to); err != nil {
			return nil, err
		}
		if remaps == nil {
			remaps = map[string]string{}
		}
		remaps[from] = to
	}
	return remaps, nil
}

func cutUnescaped(text string, separator byte) (before, after string) {
	for i := range len(text) {
		if text[i] == separator && (i == 0 || text[i-1] != '\\') {
			return text[:i], text[i+1:]
		}
	}
	return text, ""
}
