package config

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/internal/macro"
)

// subsystem is an HTCondor daemon's name in lower case. The agent reads a
// configuration as the startd, and the server as the negotiator and the schedd.
type subsystem string

const (
	tool       subsystem = "tool"
	startd     subsystem = "startd"
	negotiator subsystem = "negotiator"
	schedd     subsystem = "schedd"
)

func subsystems() []string {
	return strings.Fields(`tool startd negotiator schedd master collector starter shadow submit
		dagman gridmanager job_router shared_port credd defrag had replication kbdd rooster gangliad`)
}

// splitSubsystem parts STARTD.NAME. The subsystem of any other name is "".
func splitSubsystem(name string) (subsystem, string) {
	prefix, bare, ok := strings.Cut(name, ".")
	if prefix = strings.ToLower(prefix); ok && slices.Contains(subsystems(), prefix) {
		return subsystem(prefix), bare
	}
	return "", name
}

// read reads the whole configuration as one subsystem, since an if may ask which one reads.
func (c *Config) read(as subsystem, facts Options) (*view, error) {
	v := &view{
		table:    &macro.Table{Getenv: facts.getenv, Subsystems: subsystems(), Subsystem: string(as)},
		useLines: map[macro.Pos]bool{},
	}
	v.predefine(as, facts, c.sources.system)
	if c.path != "" {
		f := &fileReader{view: v, sources: c.sources, done: map[string]bool{}}
		f.Reader = macro.Reader{
			Table: v.table, Statement: v.statement, Warn: v.warn,
			Dir: filepath.Dir(c.path), Open: c.sources.open, Run: c.sources.command,
		}
		f.readAll(c.path)
	}
	v.readEnvironment(facts.Environ)
	return v, v.err
}

// statement reads the lines that config files have and submit files do not.
func (v *view) statement(s macro.Statement) error {
	switch value, hasColon := strings.CutPrefix(s.Rest, ":"); {
	case s.Keyword == "use":
		return v.use(s)
	case strings.HasPrefix(s.Text, "[") && !strings.Contains(s.Text, "="):
		return nil // A section heading, which HTCondor reads as a comment.
	case hasColon && macro.IsName(s.Keyword):
		// Old files define policy expressions with a colon.
		return v.table.Set(strings.TrimSpace(strings.TrimSuffix(s.Text, s.Rest)), strings.TrimSpace(value), s.Pos)
	}
	return macro.ErrUnknownStatement
}

const environmentPrefix = "_CONDOR_"

func (v *view) readEnvironment(environ []string) {
	for _, entry := range environ {
		key, value, _ := strings.Cut(entry, "=")
		name, ok := strings.CutPrefix(strings.ToUpper(key), environmentPrefix)
		if ok && macro.IsName(name) && !isJobVariable(name) {
			v.set(key[len(key)-len(name):], strings.TrimSpace(value), macro.Pos{File: "environment variable " + key})
		}
	}
}

// isJobVariable recognises what a job finds in its environment, for a Roost that runs as one.
func isJobVariable(name string) bool {
	return strings.HasPrefix(name, "ANCESTOR_") || strings.HasPrefix(name, "JOB_") && name != jobLeaseSetting ||
		slices.Contains(strings.Fields("SCRATCH_DIR PROCNO NPROCS SLOT SLOT_NAME MACHINE_AD CHIRP_CONFIG BIN REMOTE_SPOOL_DIR"), name)
}

// fileReader reads a main file and then the local files and directories that it names.
type fileReader struct {
	macro.Reader
	view    *view
	sources *sources
	done    map[string]bool
}

// readAll keeps HTCondor's order: directories, then files, then the directories that those files name.
func (f *fileReader) readAll(path string) {
	text, err := f.sources.file(path)
	if err == nil {
		err = f.ReadString(path, text)
	}
	f.view.keep(err)
	f.readListed("LOCAL_CONFIG_DIR", f.readDir)
	f.readListed("LOCAL_CONFIG_FILE", func(source string) error {
		return f.Include(source, !f.view.boolean("REQUIRE_LOCAL_CONFIG_FILE", true))
	})
	f.readListed("LOCAL_CONFIG_DIR", f.readDir)
}

// readListed reads once each entry of a list, which the entries themselves may extend.
func (f *fileReader) readListed(setting string, read func(entry string) error) {
	for round := 0; f.view.err == nil; round++ {
		text, def := f.view.text(setting)
		entries := splitList(text)
		if strings.HasSuffix(text, "|") {
			entries = []string{text}
		}
		entries = slices.DeleteFunc(entries, func(entry string) bool { return f.done[setting+entry] })
		if len(entries) == 0 {
			return
		}
		if round == macro.MaxIncludeDepth {
			f.view.failf(def, "files name further files past the limit of %d levels", macro.MaxIncludeDepth)
		}
		pos := def.Pos
		for _, entry := range entries {
			if f.view.err == nil && !f.done[setting+entry] {
				f.done[setting+entry] = true
				f.view.keep(pos.Wrap(read(entry)))
			}
		}
	}
}

func (f *fileReader) readDir(dir string) error {
	names, err := f.sources.dir(f.Path(dir))
	if errors.Is(err, fs.ErrNotExist) {
		f.view.warn(f.Table.Lookup("LOCAL_CONFIG_DIR").Pos, "LOCAL_CONFIG_DIR: there is no directory "+macro.Excerpt(dir))
		return nil
	}
	if err != nil {
		return fmt.Errorf("LOCAL_CONFIG_DIR: %w", err)
	}
	pattern, def := f.view.text("LOCAL_CONFIG_DIR_EXCLUDE_REGEXP")
	for _, name := range names {
		if pattern != "" && f.excludes(pattern, def, name) {
			continue
		}
		if err := f.Include(filepath.Join(dir, name), false); err != nil {
			return err
		}
	}
	return nil
}

// excludes matches as ClassAds do, because real patterns use look-ahead.
func (f *fileReader) excludes(pattern string, def *macro.Def, name string) bool {
	match, ok := constantNumber("regexp(" + classad.Quote(pattern) + ", " + classad.Quote(name) + ")")
	if !ok {
		f.view.failf(def, "%q is not a regular expression", macro.Excerpt(pattern))
	}
	return match != 0
}
