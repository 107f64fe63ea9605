package transfer

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// export sends a finished job's outputs to its output_destination, and reports whether the host is done with them.
// After a failure they go to the pool, so that nothing is lost.
func (s *sending) export(ctx context.Context, open Opener) (done bool) {
	if s.progress.exported {
		return true
	}
	// The destination may be a mount that does not answer.
	e := &exporting{sending: &sending{Mover: s.Mover, Outputs: new(*s.Outputs), who: s.who}, contents: map[events.Digest]opener{}}
	result := make(chan error, 1)
	go func() { result <- e.run(ctx, open) }()
	select {
	case err := <-result:
		if s.progress.exported = s.note(err); err == nil {
			s.size = e.size
		}
		return err == nil || ctx.Err() != nil
	case <-ctx.Done():
		return true
	}
}

type opener func() (io.ReadCloser, error)

// exporting is one try at a run's output_destination.
type exporting struct {
	*sending
	contents map[events.Digest]opener
}

func (e *exporting) run(ctx context.Context, open Opener) error {
	destination := e.Spec.OutputDestination
	if err := manifest.CheckURL(destination); err != nil {
		return err
	}
	// The plan is that of a job whose initial directory is the destination, with its streams at the top.
	spec, list := *e.Spec, new(manifest.Manifest)
	spec.InitialDir, spec.OutputDestination = "/", ""
	for i, name := range []*string{&spec.Output, &spec.Error} {
		stream := hostapi.Streams()[i]
		if *name = stream.File(&spec); *name == "" || *name == os.DevNull {
			continue
		}
		*name = path.Base(*name)
		file, err := open(stream)
		entry := &api.FileEntry{Path: "."}
		if err == nil && file != nil {
			defer file.Close()
			*entry, err = e.disk(e.who).Describe(ctx, file, ".")
			e.contents[entry.Digest] = func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(file, 0, entry.Size)), nil }
		}
		if err != nil {
			return err
		}
		entry.Mode, *[]**api.FileEntry{&list.Stdout, &list.Stderr}[i] = spec.Umask.FileMode(), entry
	}
	if e.Dir != "" {
		root, err := os.OpenRoot(e.Dir)
		if err != nil {
			return err
		}
		defer root.Close()
		if list.Trees, err = e.gather(ctx, root); err != nil {
			return err
		}
		e.noteContents(root, list)
	}
	files, err := new(manifest.Plan).Add(e.Node, &spec, list)
	if err != nil {
		return err
	}
	return e.sendAll(ctx, destination, files)
}

func (e *exporting) noteContents(root *os.Root, list *manifest.Manifest) {
	for tree, entry := range list.Entries() {
		if tree == "" {
			continue
		}
		e.contents[entry.Digest] = func() (content io.ReadCloser, err error) {
			err = e.who.Do(func() error {
				content, err = root.OpenFile(path.Join(tree, string(entry.Path)), manifest.ReadFlags, 0)
				return err
			})
			return content, err
		}
	}
}

func (e *exporting) sendAll(ctx context.Context, destination string, files []api.OutputFile) error {
	for _, file := range files {
		if err := e.admit(string(file.Path), file.FileEntry); err != nil {
			return err
		}
	}
	web := newWeb(e.who, e.Proxies)
	defer web.client.CloseIdleConnections()
	dir, local := manifest.LocalPath(destination)
	for _, file := range files {
		name := path.Join("/", file.Dir, string(file.Path))
		if e.Node > 0 && !file.Directory {
			// Each node sends by itself, and knows nothing of the others' names.
			name += fmt.Sprint(".node", e.Node)
		}
		var err error
		switch {
		case file.Unlisted:
		case local:
			file.Dir, file.Path, file.Remapped = dir, api.FileName(path.Clean("."+name)), true
			err = e.copyTo(ctx, file)
		case !file.Directory:
			err = e.put(ctx, web, below(destination, name), file.FileEntry)
		}
		if err != nil {
			return fmt.Errorf("sending %s to %s: %w", name[1:], withoutQuery(destination), err)
		}
	}
	return nil
}

// below returns the URL of a file within a destination, whose query it keeps.
func below(destination, name string) string {
	base := withoutQuery(destination)
	return strings.TrimSuffix(base, "/") + (&url.URL{Path: name}).EscapedPath() + destination[len(base):]
}

func (e *exporting) content(entry api.FileEntry) (io.ReadCloser, error) {
	if entry.Size == 0 {
		return http.NoBody, nil
	}
	return e.contents[entry.Digest]()
}

func (e *exporting) copyTo(ctx context.Context, file api.OutputFile) error {
	content, err := e.content(file.FileEntry)
	if err != nil {
		return err
	}
	defer content.Close()
	return e.disk(e.who).Write(ctx, file, content)
}

func (e *exporting) put(ctx context.Context, web web, address string, entry api.FileEntry) error {
	return web.do(ctx, func() (*http.Request, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodPut, address, nil)
		if err != nil {
			return nil, err
		}
		request.ContentLength, request.GetBody = entry.Size, func() (io.ReadCloser, error) { return e.content(entry) }
		request.Body, err = request.GetBody()
		return request, err
	}, func(io.Reader) error { return nil })
}
