package transfer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/services/agent/internal/account"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// Sandbox is the scratch directory of a run whose files travel.
type Sandbox struct {
	*Mover
	run  hostapi.RunID
	task *hostapi.Task
	who  *account.Account
	// root stays the same directory, whatever the job does to its name.
	root *os.Root
	// Given has the top-level files as the job found them.
	Given map[api.FileName]Version
	// Waiting is told of each input that is being opened, and then of "".
	Waiting func(path string)
	// Received is the size of the inputs.
	Received int64
	// enclosed has the contents that came with the listing.
	enclosed map[events.Digest][]byte
	// printed has the streams among the saved files, by the names of their trees.
	printed map[string]manifest.Input
}

// Sandbox returns an empty one for a run. The caller closes it.
func (m *Mover) Sandbox(run hostapi.RunID, task *hostapi.Task) *Sandbox {
	return &Sandbox{Mover: m, run: run, task: task, Waiting: func(string) {}}
}

// Close does nothing to a nil sandbox.
func (b *Sandbox) Close() {
	if b != nil && b.root != nil {
		_ = b.root.Close()
	}
}

// Fill puts the run's inputs in a scratch directory that no process uses yet.
func (b *Sandbox) Fill(ctx context.Context, scratch string, who *account.Account) (err error) {
	const tries = 3
	if b.root, err = os.OpenRoot(scratch); err != nil {
		return err
	}
	b.who = who
	for range tries {
		// A conflict is an agent on the submitter's side that has just stopped.
		if err = b.fill(ctx); !errors.Is(err, manifest.ErrChanged) && transport.Status(err) != http.StatusConflict {
			break
		}
	}
	if err == nil {
		err = b.fetchURLs(ctx)
	}
	if err != nil {
		return err
	}
	// A write within the grain of the clock must show as a change.
	const grain = 2 * time.Second
	before := time.Now().Add(-grain).Truncate(grain)
	files, err := b.topFiles()
	b.Given = make(map[api.FileName]Version, len(files))
	for name, info := range files {
		version := versionOf(info)
		version.Modified = before.UnixNano()
		b.Given[api.FileName(name)], err = version, errors.Join(err, b.root.Chtimes(name, before, before))
	}
	return err
}

func (b *Sandbox) fill(ctx context.Context) error {
	const together = 8
	sources := manifest.Sources(&b.task.Spec)
	listing, err := b.list(ctx, sources)
	if err != nil {
		return err
	} else if listing.Fault != nil {
		return listing.Fault
	} else if err := listing.Manifest.Check(); err != nil {
		return err
	}
	inputs, err := listing.Manifest.Inputs(sources)
	if err != nil {
		return err
	}
	b.Received, b.enclosed = 0, listing.Enclosed
	defer func() { b.enclosed = nil }()
	for _, input := range inputs {
		b.Received += input.Size
	}
	if limit := b.task.Spec.MaxTransferInput; limit > 0 && b.Received > int64(limit)<<20 {
		return &limitError{events.HoldOverInputSize, fmt.Sprintf("they have %d bytes, which is past max_transfer_input_mb = %d", b.Received, limit)}
	}
	group, filling := errgroup.WithContext(ctx)
	group.SetLimit(together)
	for _, input := range inputs {
		if filling.Err() != nil {
			break
		}
		if !input.Directory {
			group.Go(func() error { return b.bring(filling, input) })
		} else if err := b.bring(filling, input); err != nil { // before what is in it
			group.Go(func() error { return err })
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// direct says that the inputs are read here, and not through the pool.
func (b *Sandbox) direct() bool { return b.task.AtHome && b.task.Spec.Inputs == "" }

func (b *Sandbox) list(ctx context.Context, sources []manifest.Source) (listing hostapi.Listing, err error) {
	if b.direct() || len(sources) == 0 {
		return b.List(ctx, b.who, sources, b.Waiting), nil
	}
	// An agent that restarts should hold no job, and one that is gone should block no slot.
	const patience, pause = time.Minute, 250 * time.Millisecond
	request := transport.Request{Path: b.runPath(b.run, "inputs"), Query: url.Values{"impatient": {"true"}}}
	defer b.Waiting("")
	for began := time.Now(); err == nil; err = transport.Sleep(ctx, pause) {
		listing = hostapi.Listing{}
		if err = b.call(ctx, request, &listing); err == nil && listing.Blocked != "" {
			b.Waiting(listing.Blocked)
			request.Query = nil
		} else if err != nil || !listing.AgentAway || time.Since(began) > patience {
			break
		}
	}
	return listing, err
}

func (b *Sandbox) bring(ctx context.Context, input manifest.Input) error {
	return b.bringFrom(ctx, input, b.direct())
}

// bringFrom reads an input on this host if direct is set, and otherwise from the pool.
func (b *Sandbox) bringFrom(ctx context.Context, input manifest.Input, direct bool) error {
	disk, owner := b.disk(b.who), b.task.Owner
	var content io.ReadCloser
	var err error
	switch {
	case input.Size == 0:
		content = http.NoBody
	case b.enclosed[input.Digest] != nil:
		content = io.NopCloser(bytes.NewReader(b.enclosed[input.Digest]))
	case direct:
		content, err = disk.Open(input.Source, input.Within)
	default:
		content, err = b.cache.open(ctx, owner, input.FileEntry, func() io.ReadCloser { return &download{ctx: ctx, sandbox: b, route: "input", input: input} })
	}
	if err != nil {
		return err
	}
	defer content.Close()
	if file, ok := content.(*os.File); ok {
		defer context.AfterFunc(ctx, func() { _ = file.Close() })()
	}
	if err = disk.WriteIn(b.root, input.FileEntry, content); errors.Is(err, manifest.ErrChanged) {
		b.cache.drop(owner, input.FileEntry)
	}
	return err
}

// Changed lists the top-level files that the job made or changed.
func (b *Sandbox) Changed() (names []api.FileName, _ error) {
	files, err := b.topFiles()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if given, ok := b.Given[api.FileName(name)]; !ok || given != versionOf(files[name]) {
			names = append(names, api.FileName(name))
		}
	}
	return names, err
}

// Version tells a file from what it was.
type Version struct {
	Inode    uint64 `json:"inode"`
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
}

func versionOf(info fs.FileInfo) Version {
	return Version{info.Sys().(*syscall.Stat_t).Ino, info.Size(), info.ModTime().UnixNano()}
}

// topFiles describes the regular files at the top of the scratch directory, and
// the symlinks to such files within it.
func (b *Sandbox) topFiles() (map[string]fs.FileInfo, error) {
	files := map[string]fs.FileInfo{}
	return files, b.who.Do(func() error {
		entries, err := fs.ReadDir(b.root.FS(), ".")
		for _, entry := range entries {
			if info, err := b.root.Stat(entry.Name()); err == nil && info.Mode().IsRegular() && !strings.HasPrefix(entry.Name(), manifest.OwnPrefix) {
				files[entry.Name()] = info
			}
		}
		return err
	})
}
