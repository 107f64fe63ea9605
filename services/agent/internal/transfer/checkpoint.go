package transfer

import (
	"cmp"
	"context"
	"io"
	"math"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// Checkpoint stores the files in dir, which no process may be writing. Once it has returned nil, the job's next attempt starts from them.
func (b *Sandbox) Checkpoint(ctx context.Context, dir string, number int, open Opener) (err error) {
	const tries, pause = 4, 500 * time.Millisecond
	o := &Outputs{Run: b.run, Job: b.task.Job, Owner: b.task.Owner, Spec: &b.task.Spec, Dir: dir, Saves: true}
	if o.Changed, err = b.Changed(); err != nil {
		return err
	}
	for try := range tries {
		o.progress = &progress{stored: map[events.Digest]bool{}}
		s := &sending{Mover: b.Mover, Outputs: o, who: b.who}
		s.save(ctx, open)
		// The room of a checkpoint that has just been replaced may take a moment to show.
		if s.fault == nil && s.noRoom != nil && try < tries-1 && transport.Sleep(ctx, pause<<try) == nil {
			continue
		}
		if err := cmp.Or(ctx.Err(), s.fault, s.noRoom); err != nil {
			return err
		}
		err = b.call(ctx, transport.Request{
			Method: http.MethodPost, Path: b.runPath(b.run, "checkpoint"), Repeatable: true, JSON: hostapi.Checkpoint{Number: number, Saved: s.artifacts.Saved},
		}, nil)
		// Otherwise the pool has just deleted a file that an older checkpoint also had.
		if transport.Status(err) != http.StatusNotFound {
			break
		}
	}
	return err
}

// printedTree is the name that a stream has among saved files.
func printedTree(stream hostapi.Stream) string { return manifest.OwnPrefix + "-" + string(stream) }

// savePrinted stores what a job has printed, if its next attempt adds to that.
func (s *sending) savePrinted(ctx context.Context, open Opener) (trees []manifest.Tree) {
	if !s.Spec.KeepsPrinted() {
		return nil
	}
	for _, stream := range hostapi.Streams() {
		if stream == hostapi.Stderr && s.Spec.Error != "" && s.Spec.Error == s.Spec.Output {
			continue // One file has both.
		}
		file, err := open(stream)
		if !s.note(err) || file == nil {
			continue
		}
		// The file may share its offset with the job.
		e := api.FileEntry{Path: "."}
		e.Digest, e.Size, err = manifest.Sum(io.NewSectionReader(file, 0, math.MaxInt64))
		content := func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(file, 0, e.Size)), nil }
		if s.note(err) && e.Size > 0 && s.note(s.store(ctx, e, url.Values{}, content)) {
			trees = append(trees, manifest.Tree{Name: api.FileName(printedTree(stream)), Entries: []api.FileEntry{e}})
		}
		_ = file.Close()
	}
	return trees
}

// RestorePrinted writes the streams that [Sandbox.Restore] found among the saved files.
func (b *Sandbox) RestorePrinted(ctx context.Context, stdout, stderr *os.File) error {
	for i, stream := range hostapi.Streams() {
		saved, ok := b.printed[printedTree(stream)]
		if !ok {
			continue
		}
		content := &download{ctx: ctx, sandbox: b, route: "saved", input: saved}
		err := manifest.Copy([]*os.File{stdout, stderr}[i], content, saved.FileEntry)
		if _ = content.Close(); err != nil {
			return err
		}
	}
	return nil
}
