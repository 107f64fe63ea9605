package transfer

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// Return stores a run's outputs in the pool, has them written on the submitter's
// side, and notes both in the artifacts. Printed has the streams that the
// artifacts name, and files says whether more than those goes back. Whatever
// fails, all that could be read is stored.
func (b *Sandbox) Return(ctx context.Context, artifacts *events.Artifacts, printed map[hostapi.Stream]string, files bool) error {
	var m manifest.Manifest
	var fault error
	if files {
		m.Trees, fault = b.gather(ctx)
	}
	if err := cmp.Or(b.storePrinted(ctx, &m, artifacts, printed), m.Check(), m.EachContent(ctx, b.storeOutput)); err != nil {
		return err
	}
	if len(m.Trees) == 0 && m.Stdout == nil && m.Stderr == nil {
		return fault
	}
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	outputs := api.FileEntry{Digest: events.DigestOf(text), Size: int64(len(text))}
	if err := b.store(ctx, outputs, false, func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(text)), nil }); err != nil {
		return err
	}
	artifacts.Outputs = outputs.Digest
	var delivery hostapi.Delivery
	err = b.call(ctx, transport.Request{
		Method: http.MethodPost, Path: b.runPath(b.run, "outputs"), JSON: hostapi.Return{Outputs: outputs.Digest}, Repeatable: true,
	}, &delivery)
	if artifacts.Delivered = delivery.Delivered; delivery.Fault != nil {
		err = delivery.Fault
	}
	return cmp.Or(fault, err)
}

// gather scans the listed outputs, or else every new or changed top-level file.
// If a listed one fails, it adds those files too, as the job's work is in them.
func (b *Sandbox) gather(ctx context.Context) (trees []manifest.Tree, fault error) {
	spec := &b.task.Spec
	add := func(name string) error {
		tree, err := b.disk(b.who).ScanIn(ctx, b.root, name)
		if len(tree.Entries) > 0 {
			trees = append(trees, tree)
		}
		return err
	}
	for _, name := range spec.TransferOutputFiles {
		// A gang's other nodes need not write what node 0 does, and a stream goes back anyway.
		optional := b.task.Node > 0 || name == spec.Output || name == spec.Error
		if err := add(name); !optional || !errors.Is(err, fs.ErrNotExist) {
			fault = cmp.Or(fault, err)
		}
	}
	wanted := path.IsAbs(spec.InitialDir) || spec.ShouldTransferFiles == events.TransferAlways || len(spec.TransferOutputRemaps) > 0
	if fault == nil && (len(spec.TransferOutputFiles) > 0 || spec.NoOutputFiles || !wanted) {
		return trees, nil
	}
	files, err := b.topFiles()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		now, given := files[name], b.given[name]
		same := given != nil && os.SameFile(now, given) && now.Size() == given.Size() && now.ModTime().Equal(given.ModTime())
		if !same && !slices.Contains(spec.TransferOutputFiles, name) {
			err = cmp.Or(err, add(name))
		}
	}
	return trees, cmp.Or(fault, err)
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

func (b *Sandbox) storeOutput(ctx context.Context, tree string, e api.FileEntry) error {
	return b.store(ctx, e, false, func() (content io.ReadCloser, err error) {
		err = b.who.Do(func() error {
			content, err = b.root.OpenFile(path.Join(tree, string(e.Path)), manifest.ReadFlags, 0)
			return err
		})
		return content, err
	})
}

// storePrinted adds the streams that have a file on the submitter's side. It removes what it has stored.
func (b *Sandbox) storePrinted(ctx context.Context, m *manifest.Manifest, artifacts *events.Artifacts, printed map[hostapi.Stream]string) error {
	stdout, stderr := manifest.Printed(&b.task.Spec)
	for i, stream := range hostapi.Streams() {
		if []string{stdout, stderr}[i] == "" {
			continue
		}
		e := &api.FileEntry{Path: ".", Mode: 0o644, Digest: *stream.Artifact(artifacts)}
		if stream == hostapi.Stdout {
			m.Stdout = e
		} else {
			m.Stderr = e
		}
		if e.Digest == "" {
			continue
		}
		info, err := os.Stat(printed[stream])
		if err != nil {
			return err
		}
		e.Size = info.Size()
		if err := b.store(ctx, *e, true, func() (io.ReadCloser, error) { return os.Open(printed[stream]) }); err != nil {
			return err
		}
		_ = os.Remove(printed[stream]) // Or else it is sent again.
	}
	return nil
}

func (b *Sandbox) store(ctx context.Context, e api.FileEntry, printed bool, open func() (io.ReadCloser, error)) error {
	const worthAsking = 256 << 10
	request := transport.Request{Method: http.MethodHead, Path: "/v1/files/" + string(e.Digest), Query: url.Values{"owner": {string(b.task.Owner)}}}
	if printed {
		request.Query.Set("printed", "true")
	}
	if e.Size >= worthAsking && b.call(ctx, request, nil) == nil {
		return nil
	}
	request.Method, request.Body, request.Length = http.MethodPut, open, e.Size
	return b.call(ctx, request, nil)
}
