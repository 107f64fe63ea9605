package workflow

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/macro"
)

// The stated limits. They count a file each time that it is spliced or included.
const (
	maxNodes = 500_000
	maxFiles = 100_000
	maxDepth = 50
	// maxWork bounds statements, the ends of dependencies, and what ALL_NODES sets.
	maxWork = 10_000_000
	// bytesPerWork is the length of text that counts as one statement more.
	bytesPerWork = 32
)

// IsFile reports whether a file's name is that of a workflow.
func IsFile(path string) bool { return strings.EqualFold(filepath.Ext(path), ".dag") }

// Read reads a workflow. Its paths, and those in it, start at dir.
func Read(dir, path string, options Options) (*Graph, error) {
	r := newReader(dir, &Graph{
		MaxJobs: map[string]int{}, Attributes: map[string]events.Expression{}, Environment: map[string]string{},
		byName: map[string]*Node{}, configFile: options.ConfigFile,
	})
	for i, file := range options.files(path) {
		sc := &scope{reader: r}
		if len(options.More) > 0 {
			sc.prefix = strconv.Itoa(i) + "."
		}
		if options.UseDagDir {
			sc.subdir, file = filepath.Split(file)
		}
		if err := sc.read(file); err != nil {
			return nil, err
		}
	}
	if len(r.Nodes) == 0 && r.Final == nil {
		return nil, fmt.Errorf("%s: there is no node; declare one with JOB NAME FILE.sub", path)
	}
	return r.Graph, r.refuseCycles()
}

type reader struct {
	*Graph
	dir      string
	commands map[string]command
	files    map[string]*file
	// open has the files that are being read, outermost first.
	open         []*file
	opened, work int
	warned       map[string]bool
}

func newReader(dir string, g *Graph) *reader {
	return &reader{Graph: g, dir: dir, commands: commands(), files: map[string]*file{}, warned: map[string]bool{}}
}

type file struct {
	path       string
	info       fs.FileInfo
	statements []statement
}

// scope is a top file or one splice, with the files that it includes.
type scope struct {
	*reader
	// prefix goes before its names, and subdir before its paths.
	prefix, subdir string
	spliced        bool
	// apart has the FINAL and SERVICE nodes, which ALL_NODES leaves out.
	own, apart   []*Node
	splices      map[string]*splice
	descriptions map[string]*description
	// later has the statements that wait until every name is declared.
	later []statement
}

// splice has the nodes at which a splice begins and ends.
type splice struct{ first, last []*Node }

func (sc *scope) read(path string) error {
	sc.splices, sc.descriptions = map[string]*splice{}, map[string]*description{}
	if err := sc.include(path); err != nil {
		return err
	}
	for _, n := range slices.Concat(sc.own, sc.apart) {
		sc.describe(n)
	}
	for _, s := range sc.later {
		if err := sc.obey(s); err != nil {
			return err
		}
	}
	return nil
}

func (sc *scope) describe(n *Node) {
	if n.inline == nil && !n.Subdag {
		n.inline = sc.descriptions[n.File]
	}
}

func (sc *scope) obey(s statement) error {
	sc.commands[s.keyword].obey(sc, &s)
	return s.end()
}

func (sc *scope) include(path string) error {
	f, err := sc.load(within(sc.subdir, path))
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(sc.open, func(open *file) bool { return os.SameFile(open.info, f.info) }); i >= 0 {
		var names []string
		for _, open := range sc.open[i:] {
			names = append(names, open.path)
		}
		return fmt.Errorf("the files make a loop: %s → %s", strings.Join(names, " → "), f.path)
	}
	if sc.opened++; sc.opened > maxFiles || len(sc.open) > maxDepth {
		return fmt.Errorf("splices and includes are past the limit of %d in all, or of %d within each other", maxFiles, maxDepth)
	}
	sc.open = append(sc.open, f)
	defer func() { sc.open = sc.open[:len(sc.open)-1] }()
	for _, s := range f.statements {
		if !sc.spend(&s, 1+(len(sc.prefix)+len(sc.subdir)+len(s.rest))/bytesPerWork) {
			return s.end()
		}
		if !sc.commands[s.keyword].declares {
			sc.later = append(sc.later, s)
		} else if err := sc.obey(s); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) load(path string) (*file, error) {
	if f := r.files[path]; f != nil {
		return f, nil
	}
	f := &file{path: path}
	text, err := f.text(within(r.dir, path))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, withoutPath(err))
	}
	r.files[path] = f
	f.statements, err = split(path, text, r.commands)
	return f, err
}

func (f *file) text(path string) (string, error) {
	source, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer source.Close()
	if f.info, err = source.Stat(); err != nil {
		return "", err
	}
	return macro.ReadText(source)
}

// spend reports whether the workflow is still within its limits.
func (r *reader) spend(s *statement, work int) bool {
	if r.work += work; r.work > maxWork {
		s.failf("with its splices in place, the workflow is past the limit of %d statements and dependencies", maxWork)
	}
	return s.err == nil
}

// within resolves a path as a process in dir would.
func within(dir, path string) string {
	switch {
	case filepath.IsAbs(path) || dir == "":
		return path
	case path == "":
		return dir
	}
	return strings.TrimSuffix(dir, "/") + "/" + path
}

// withoutPath leaves out of an error the name of a file, which the message has already.
func withoutPath(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	return err
}
