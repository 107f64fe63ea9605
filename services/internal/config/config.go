// Package config reads HTCondor's configuration language, and turns it into a
// pool's settings and a host's ad and policy.
//
// A [Config] is a snapshot: [Load] reads each file and runs each included
// command once, and to reload is to load again. It is safe for concurrent use.
// Every error about a setting names its file, line and cause.
package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/shirou/gopsutil/v4/mem"

	"github.com/roost-sched/roost/events"
)

// Options are the facts behind the predefined macros. What is left zero is
// taken from this machine and process.
type Options struct {
	Hostname string
	CPUs     int
	Memory   events.Megabytes
	// Environ serves $ENV() and the _CONDOR_NAME overrides, in the form of [os.Environ].
	Environ []string
}

func (o Options) detect() (Options, error) {
	o.CPUs = cmp.Or(o.CPUs, runtime.NumCPU())
	if o.Environ == nil {
		o.Environ = os.Environ()
	}
	if o.Hostname == "" {
		name, err := os.Hostname()
		if err != nil {
			return o, fmt.Errorf("finding the host's name: %w", err)
		}
		o.Hostname = name
	}
	if o.Memory == 0 {
		memory, err := mem.VirtualMemory()
		if err != nil {
			return o, fmt.Errorf("finding the host's memory: %w", err)
		}
		o.Memory = events.Megabytes(memory.Total >> 20)
	}
	return o, nil
}

func (o Options) getenv(name string) (string, bool) {
	for _, entry := range slices.Backward(o.Environ) {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return value, true
		}
	}
	return "", false
}

// Config is a loaded configuration.
type Config struct {
	path      string
	options   Options
	sources   *sources
	warnings  []string
	unapplied []string
	// referenced holds the lower-case names that other settings use.
	referenced map[string]bool
}

// Load reads the file at path and all that it includes. With no path there are
// only the defaults and the environment. Relative paths in the files start from
// the directory of this one.
func Load(path string, opts Options) (*Config, error) {
	return load(path, opts, localSources(filepath.Dir(path), opts.Environ))
}

func load(path string, opts Options, from *sources) (*Config, error) {
	opts, err := opts.detect()
	if err != nil {
		return nil, err
	}
	c := &Config{path: path, options: opts, sources: from}
	if err := c.review(); err != nil {
		return nil, err
	}
	return c, nil
}

// Get returns the expanded value of a setting, and whether it is defined.
// STARTD.NAME is NAME as an agent sees it.
func (c *Config) Get(name string) (string, bool, error) {
	as, bare := splitSubsystem(name)
	v, err := c.read(cmp.Or(as, tool), c.options)
	if err != nil {
		return "", false, err
	}
	return v.table.Get(bare)
}

// Warnings returns one line for each setting that nothing in Roost reads, and for
// each "warning" line. They are the same on a server and on an execute host.
func (c *Config) Warnings() []string { return slices.Clone(c.warnings) }
