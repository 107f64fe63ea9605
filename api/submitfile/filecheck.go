package submitfile

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/internal/manifest"
)

// checkFiles warns of files that the first job of a queue statement will miss.
// They are no errors: a file may appear before the job starts, or exist only on
// the hosts, and the pool holds a job that cannot start.
func (j *job) checkFiles() {
	const mostStatements = 100
	skip, _ := parseBool(j.value("skip_filechecks"))
	if j.checked++; skip || j.spec.HasParents() || j.checked > mostStatements {
		return
	}
	if !j.spec.ExecutableOnHost && filepath.IsAbs(j.spec.Executable) {
		j.checkFile("executable", j.spec.Executable)
	}
	if j.value("initialdir") != "" && !j.checkFile("initialdir", j.spec.InitialDir) {
		return
	}
	j.checkImageFile()
	if j.spec.Input != "" {
		j.checkFile("input", under(j.spec.InitialDir, j.spec.Input))
	}
	if j.value("transfer_input_files") != "" {
		for _, name := range j.spec.TransferInputFiles {
			if !manifest.IsURL(name) {
				j.checkFile("transfer_input_files", under(j.spec.InitialDir, name))
			}
		}
	}
	for _, written := range []struct{ command, path string }{{"output", j.spec.Output}, {"error", j.spec.Error}, {"log", j.spec.Log}} {
		if written.path != "" {
			j.checkFile(written.command, filepath.Dir(under(j.spec.InitialDir, written.path)))
		}
	}
}

func (j *job) checkFile(command, path string) (found bool) {
	path = strings.ReplaceAll(path, processMacro, strconv.Itoa(j.variables.proc))
	if strings.Contains(path, "$(") {
		return true
	}
	if _, err := j.disk.stat(path); !errors.Is(err, fs.ErrNotExist) {
		return true
	}
	before := len(j.warnings.list)
	j.warnings.add("missing "+command, j.commands[command].from.Pos, "%s: %.500s does not exist", command, path)
	if len(j.warnings.list) > before {
		j.warnings.list[before].Missing = command
	}
	return false
}
