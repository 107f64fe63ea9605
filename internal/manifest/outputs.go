package manifest

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

// Plan places the outputs of a job's nodes so that none overwrites another.
// The zero value is ready for node 0.
type Plan struct{ taken map[string]events.Digest }

// Add places a node's outputs, from a checked manifest. Nodes come in order.
func (p *Plan) Add(node int, spec *events.JobSpec, m *Manifest) ([]api.OutputFile, error) {
	var files []api.OutputFile
	stdout, stderr := Printed(spec)
	for i, e := range []*api.FileEntry{m.Stdout, m.Stderr} {
		if to := []string{stdout, stderr}[i]; e != nil && to != "" {
			file := api.OutputFile{FileEntry: api.FileEntry{Mode: e.Mode, Size: e.Size, Digest: e.Digest}, Node: node}
			aim(&file, to)
			if _, taken := p.taken[path.Clean(to)]; !taken || file.Size > 0 {
				files = p.claim(files, file)
			}
		}
	}
	listed, remaps := map[string]bool{}, map[string]string{}
	for from, to := range spec.TransferOutputRemaps {
		remaps[path.Clean(from)] = to
	}
	for _, name := range spec.TransferOutputFiles {
		listed[name] = true
	}
	for _, tree := range m.Trees {
		name := string(tree.Name)
		topFile := path.Base(name) == name && name != "." && len(tree.Entries) == 1 && tree.Entries[0].Path == "." && !tree.Entries[0].Directory
		if !filepath.IsLocal(name) || !listed[name] && !topFile {
			return nil, fmt.Errorf("%w: %.200q is not an output of the job", ErrInvalid, name)
		}
		for _, e := range tree.Entries {
			file := api.OutputFile{FileEntry: e, Node: node, Unlisted: !listed[name] && (len(listed) > 0 || spec.NoOutputFiles)}
			// The pool has these only if they did not get to their destination.
			file.Unlisted = file.Unlisted || spec.OutputDestination != ""
			if place(&file, spec, name, remaps) {
				files = p.claim(files, file)
			}
		}
	}
	return files, nil
}

// place gives an entry of a tree its destination, and reports whether it has one.
// A remap names the file, or a directory above it, by its name on either side.
func place(file *api.OutputFile, spec *events.JobSpec, tree string, remaps map[string]string) bool {
	within := string(file.Path)
	landed := path.Join(landing(spec, tree), within)
	for _, name := range []string{path.Join(tree, within), landed} {
		for above := name; above != "."; above = path.Dir(above) {
			to, ok := remaps[above]
			if !ok {
				continue
			}
			if to == os.DevNull {
				return false
			}
			if base := path.Base(to); !file.Directory && above == name && (strings.HasSuffix(to, "/") || base == "." || base == "..") {
				to = strings.TrimSuffix(to, "/") + "/" + path.Base(name)
			}
			file.Remapped, file.Dir, file.Path = true, Resolve(spec, to), api.FileName(path.Clean("."+name[len(above):]))
			if !file.Directory && above == name {
				aim(file, file.Dir)
			}
			return true
		}
	}
	if file.Path = api.FileName(landed); path.IsAbs(spec.InitialDir) {
		file.Dir = spec.InitialDir
	}
	return landed != "."
}

func aim(file *api.OutputFile, to string) {
	dir, name := path.Split(to)
	file.Dir, file.Path = dir, api.FileName(name)
}

// claim adds a file, under another name if a different one has its own.
func (p *Plan) claim(files []api.OutputFile, file api.OutputFile) []api.OutputFile {
	if p.taken == nil {
		p.taken = map[string]events.Digest{}
	}
	wanted := file.Path
	for try := 1; !file.Directory; try++ {
		to := path.Join(file.Dir, string(file.Path))
		digest, taken := p.taken[to]
		if !taken {
			p.taken[to] = file.Digest
			break
		}
		if digest == file.Digest {
			return files
		}
		if try == 1 && file.Node > 0 {
			wanted += api.FileName(".node" + strconv.Itoa(file.Node))
			file.Path = wanted
		} else {
			file.Path = wanted + api.FileName("."+strconv.Itoa(try+1))
		}
	}
	return append(files, file)
}

// HasDestination reports whether any output of a job that travels has a place on the submitter's side.
func HasDestination(spec *events.JobSpec) bool {
	stdout, stderr := Printed(spec)
	found := path.IsAbs(spec.InitialDir) || stdout != "" || stderr != ""
	for _, to := range spec.TransferOutputRemaps {
		found = found || path.IsAbs(to)
	}
	return found
}
