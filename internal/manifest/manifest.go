// Package manifest says which of a job's files travel and where they land, and
// reads and writes them on either side.
//
// A manifest may come from anyone. Only a job's spec chooses a directory: the
// paths of a manifest stay inside it, symlinks included. A transfer carries
// regular files, directories and permission bits, and makes symlinks only in
// a scratch directory, for a container's image.
package manifest

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"path"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

const (
	// MaxEntries bounds the files and directories of one manifest.
	MaxEntries = 100_000
	// MaxBytes bounds its text.
	MaxBytes = 64 << 20
)

var (
	// ErrInvalid says that a text is not a manifest.
	ErrInvalid = errors.New("not a valid list of files")
	// ErrTooMany says that a transfer is past [MaxEntries].
	ErrTooMany = fmt.Errorf("a transfer has at most %d files and directories; pack them into an archive", MaxEntries)
	// ErrChanged says that a file's bytes are not those of its entry.
	ErrChanged = errors.New("the file changed while it was being sent")
)

// Manifest lists files by content hash. Its JSON is a stored format.
type Manifest struct {
	Trees []Tree `json:"trees,omitempty"`
	// Stdout and Stderr are among a run's outputs, where its spec names files for them.
	Stdout *api.FileEntry `json:"stdout,omitempty"`
	Stderr *api.FileEntry `json:"stderr,omitempty"`
}

// Tree is a file, or a directory and all that is in it.
type Tree struct {
	// Name is the Path of an input's [Source], or an output's name in the scratch directory.
	Name api.FileName `json:"name"`
	// Entries begin with ".", the tree itself. An optional input that is not there has none.
	Entries []api.FileEntry `json:"entries,omitempty"`
}

// Decode reads a manifest, and checks it.
func Decode(r io.Reader) (*Manifest, error) {
	text, err := io.ReadAll(io.LimitReader(r, MaxBytes))
	if err != nil {
		return nil, err
	}
	m := new(Manifest)
	if err := json.Unmarshal(text, m); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return m, m.Check()
}

// Check refuses a manifest that is too long, or has an entry that no scan would make.
func (m *Manifest) Check() error {
	count := 0
	for _, e := range m.Entries() {
		sum, _ := hex.DecodeString(string(e.Digest))
		switch name := string(e.Path); {
		case !filepath.IsLocal(name) || path.Clean(name) != name:
			return fmt.Errorf("%w: the path %.200q leads outside its directory", ErrInvalid, name)
		case e.Mode&^fs.ModePerm != 0, e.Size < 0, e.Size > 0 && (e.Directory || len(sum) != sha256.Size || hex.EncodeToString(sum) != string(e.Digest)):
			return fmt.Errorf("%w: %.200q has a bad mode, size or digest", ErrInvalid, name)
		}
		if count++; count > MaxEntries {
			return fmt.Errorf("%w: %w", ErrInvalid, ErrTooMany)
		}
	}
	return nil
}

// Entries yields each entry with the name of its tree, which is empty for stdout and stderr.
func (m *Manifest) Entries() iter.Seq2[string, api.FileEntry] {
	return func(yield func(string, api.FileEntry) bool) {
		for _, e := range []*api.FileEntry{m.Stdout, m.Stderr} {
			if e != nil && !yield("", *e) {
				return
			}
		}
		for _, tree := range m.Trees {
			for _, e := range tree.Entries {
				if !yield(string(tree.Name), e) {
					return
				}
			}
		}
	}
}

// EachContent calls send once for each content in the trees, for several at a time.
func (m *Manifest) EachContent(ctx context.Context, send func(ctx context.Context, tree string, e api.FileEntry) error) error {
	const together = 8
	group, sending := errgroup.WithContext(ctx)
	group.SetLimit(together)
	seen := map[events.Digest]bool{}
	for tree, e := range m.Entries() {
		if tree != "" && e.Size > 0 && !seen[e.Digest] && sending.Err() == nil {
			seen[e.Digest] = true
			group.Go(func() error { return send(sending, tree, e) })
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// Copy copies an entry's content. It fails with [ErrChanged] if the bytes are others.
func Copy(w io.Writer, content io.Reader, e api.FileEntry) error {
	digest, size, err := Sum(io.LimitReader(io.TeeReader(content, w), e.Size))
	if err == nil && (size != e.Size || size > 0 && digest != e.Digest) {
		return ErrChanged
	}
	return err
}

// Sum reads content to its end, and returns its digest and size.
func Sum(content io.Reader) (events.Digest, int64, error) {
	hash := sha256.New()
	size, err := io.Copy(hash, content)
	return events.Digest(hex.EncodeToString(hash.Sum(nil))), size, err
}
