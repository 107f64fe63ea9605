// Package submitfile reads HTCondor's submit description language.
//
// One description becomes one [events.ClusterSpec], or an [*Error] with file,
// line and cause. A command that Roost cannot honour is refused if the job would
// do something else without it, and otherwise gets a [Warning].
//
// The cluster's id is not known yet, so $(Cluster) stays in the text for the
// pool to fill in. So does $(Process) where the pool expands it, which makes a
// million like jobs one entry. Time and memory are bounded whatever the input.
package submitfile

import (
	"io"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/macro"
)

// Options is what a submit description is read with.
type Options struct {
	// Dir is the submit directory, where relative paths start. The default is
	// the working directory.
	Dir string
	// Environ is the submitter's environment, as from [os.Environ], for getenv
	// and $ENV(). Nil is an empty one.
	Environ []string
	// Definitions are "name=value" lines that come before the file.
	Definitions []string
	// Append are lines that come just before the first queue statement.
	Append []string
	// Queue is a queue statement, with or without the word queue, for a file
	// that has none.
	Queue string
	// Stdin has the items of "queue from -". Nil refuses that statement.
	Stdin io.Reader
	// Confined is for descriptions that are not trusted: it runs no command and
	// looks at no file outside Dir.
	Confined bool
}

// Submission is what a submit description asks for.
type Submission struct {
	// Cluster has no entries if every queue statement was empty.
	Cluster  events.ClusterSpec
	Warnings []Warning

	// inFirstCluster has the value, in cluster 1, of each $$() that stands for
	// arithmetic on the cluster's id.
	inFirstCluster map[string]string
}

// ParseFile reads the submit file at path, which starts at opts.Dir if it is relative.
func ParseFile(path string, opts Options) (*Submission, error) {
	return parse(path, opts, func(p *parser) error {
		text, err := p.disk.read(path)
		if err != nil {
			return err
		}
		return p.read(text, p.disk.path(path))
	})
}

// Parse reads a submit description that messages call name.
func Parse(name string, r io.Reader, opts Options) (*Submission, error) {
	return parse(name, opts, func(p *parser) error {
		text, err := macro.ReadText(r)
		if err != nil {
			return err
		}
		return p.read(text, "")
	})
}

func parse(name string, opts Options, read func(*parser) error) (*Submission, error) {
	disk, err := openDisk(opts)
	if err != nil {
		return nil, publicError(err, name)
	}
	defer disk.close()
	p := newParser(name, opts, disk)
	if err := read(p); err != nil {
		return nil, publicError(err, name)
	}
	return &Submission{Cluster: p.cluster.finish(), Warnings: p.warnings.list, inFirstCluster: p.variables.inFirstCluster}, nil
}
