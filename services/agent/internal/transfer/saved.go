package transfer

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"path"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// save stores a job's files for its next attempt. It names them only if
// the pool has all, so that a part never takes the place of an earlier whole.
func (s *sending) save(ctx context.Context, open Opener) {
	list := manifest.Manifest{Trees: append(s.storeFiles(ctx), s.savePrinted(ctx, open)...)}
	if s.fault != nil || s.noRoom != nil || ctx.Err() != nil {
		return
	}
	text, err := json.Marshal(list)
	e := api.FileEntry{Digest: events.DigestOf(text), Size: int64(len(text))}
	if s.note(err) && s.note(s.store(ctx, e, url.Values{}, func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(text)), nil })) {
		s.artifacts.Saved = e.Digest
	}
}

// Restore puts what an earlier attempt saved over the inputs. The files count as the job's own work.
func (b *Sandbox) Restore(ctx context.Context) error {
	saved := new(manifest.Manifest)
	err := b.persist(ctx, func() error {
		response, err := b.Client.Stream(ctx, transport.Request{Path: b.runPath(b.run, "saved"), Patience: oneRound})
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusNoContent {
			saved, err = manifest.Decode(response.Body)
		}
		return err
	})
	if err != nil {
		return err
	}
	b.printed = map[string]manifest.Input{}
	for tree, e := range saved.Entries() {
		file := manifest.Input{FileEntry: e, Source: tree, Within: e.Path}
		if tree == printedTree(hostapi.Stdout) || tree == printedTree(hostapi.Stderr) {
			b.printed[tree] = file
			continue
		}
		file.Path = api.FileName(path.Join(tree, string(e.Path)))
		if file.Path == ".job.ad" || file.Path == ".machine.ad" {
			continue // This attempt has its own.
		}
		content := io.NopCloser(io.Reader(http.NoBody))
		if e.Size > 0 {
			content = &download{ctx: ctx, sandbox: b, route: "saved", input: file}
		}
		err := b.disk(b.who).WriteIn(b.root, file.FileEntry, content)
		if _ = content.Close(); err != nil {
			return err
		}
		b.Received += e.Size
	}
	return nil
}
