package transfer

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
)

// fetchURLs adds the inputs that the host gets for itself, with the job's rights. The pool never has them.
func (b *Sandbox) fetchURLs(ctx context.Context) error {
	sources := manifest.URLs(&b.task.Spec)
	if len(sources) == 0 {
		return nil
	}
	web := newWeb(b.who, ProxiesOf(b.task.Spec.Environment))
	defer web.client.CloseIdleConnections()
	fetched := map[string]bool{}
	for _, source := range sources {
		if fetched[source.Path] {
			continue
		}
		fetched[source.Path] = true
		address := source.Path
		// A macro of the slot may have made it anything.
		err := manifest.CheckInputURL(address)
		if name, local := manifest.LocalPath(address); err == nil && local {
			source.Path = name
			err = b.copyLocal(ctx, source)
		} else if err == nil {
			err = b.get(ctx, web, source)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", withoutQuery(address), err)
		}
	}
	return nil
}

// claimName refuses a name that another input has taken.
func (b *Sandbox) claimName(name string) error {
	if _, err := b.root.Lstat(name); err == nil {
		return fmt.Errorf("another input has already arrived as %s", name)
	}
	return nil
}

// room is how many more bytes of input the job may have.
func (b *Sandbox) room() int64 {
	if limit := b.task.Spec.MaxTransferInput; limit > 0 {
		return int64(limit)<<20 - b.Received
	}
	return math.MaxInt64 - 1
}

func (b *Sandbox) receive(size int64) error {
	if size > b.room() {
		return &limitError{events.HoldOverInputSize, fmt.Sprintf("it takes the inputs past max_transfer_input_mb = %d", b.task.Spec.MaxTransferInput)}
	}
	b.Received += size
	return nil
}

func (b *Sandbox) copyLocal(ctx context.Context, source manifest.Source) error {
	sources := []manifest.Source{source}
	listing := b.List(ctx, b.who, sources, b.Waiting)
	if listing.Fault != nil {
		return listing.Fault
	}
	inputs, err := listing.Manifest.Inputs(sources)
	if err != nil {
		return err
	}
	for _, input := range inputs {
		if !input.Directory {
			err = cmp.Or(b.claimName(string(input.Path)), b.receive(input.Size))
		}
		if err == nil {
			err = b.bringFrom(ctx, input, true)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *Sandbox) get(ctx context.Context, web web, source manifest.Source) error {
	if err := b.claimName(source.Name); err != nil {
		return err
	}
	request := func() (*http.Request, error) {
		return http.NewRequestWithContext(ctx, http.MethodGet, source.Path, nil)
	}
	return web.do(ctx, request, func(body io.Reader) error {
		var file *os.File
		err := b.who.Do(func() (err error) {
			file, err = b.root.OpenFile(source.Name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, b.task.Spec.Umask.FileMode())
			return err
		})
		if err != nil {
			return err
		}
		size, err := io.Copy(file, io.LimitReader(body, b.room()+1))
		if err = cmp.Or(err, file.Close()); err != nil {
			return err
		}
		return b.receive(size)
	})
}
