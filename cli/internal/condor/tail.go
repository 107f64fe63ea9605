package condor

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/roost-sched/roost/sdk"
)

// tail is condor_tail. What the job wrote passes as it is.
type tail struct {
	*call
	sdk.TailOptions
	maxBytes         int
	noStdout, stderr bool
	writing          sync.Mutex
}

func declareTail(c *call, flags *flagSet) action {
	t := &tail{call: c, maxBytes: 1024}
	flags.count("m|axbytes", "show the last N bytes of each file, in place of 1024", &t.maxBytes)
	flags.toggle("f|ollow", "go on until the job ends", &t.Follow)
	flags.toggle("a|uto-retry", "wait until the job runs", &t.Wait)
	flags.toggle("no|-stdout", "leave out the job's standard output", &t.noStdout)
	flags.toggle("s|tderr", "show its standard error in the place of that", &t.stderr)
	return t.run
}

func (t *tail) run(ctx context.Context, words []string) (err error) {
	if len(words) == 0 {
		return errors.New("give a job, and then any files of its directory")
	}
	id, node, err := parseNode(words[0])
	if err != nil {
		return err
	}
	paths := words[1:]
	if t.stderr {
		paths = slices.Insert(paths, 0, "/dev/stderr")
	} else if !t.noStdout {
		paths = slices.Insert(paths, 0, "/dev/stdout")
	}
	if len(paths) == 0 || t.maxBytes == 0 {
		return errors.New("there is nothing to show")
	}
	if err := t.connect(); err != nil {
		return err
	}
	t.Node, t.Last = node, int64(t.maxBytes)
	files, ctx := errgroup.WithContext(ctx)
	if !t.Follow {
		files.SetLimit(1)
	}
	for _, path := range paths {
		files.Go(func() error {
			_, err := t.client.Tail(ctx, id, path, t, t.TailOptions)
			return err
		})
	}
	return files.Wait()
}

// Write implements [io.Writer] for the files that are followed side by side.
func (t *tail) Write(p []byte) (int, error) {
	t.writing.Lock()
	defer t.writing.Unlock()
	return t.Stdout.Write(p)
}
