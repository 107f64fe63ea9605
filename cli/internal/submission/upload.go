package submission

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/sdk"
)

// batchEntries is how far a manifest grows before later jobs get a new one, so
// that no job's start has to read the list of all the cluster's files.
const batchEntries = 1000

// uploader sends a cluster's inputs. What it leaves out, an agent in the
// submitter's domain reads when the job starts.
type uploader struct {
	client *sdk.Client
	owner  events.UserName
	// mustRead says that there is no such agent.
	mustRead bool

	// sent has the inputs that are in the pool.
	sent map[string]*manifest.Tree
	// jobs are the cluster's entries, cut where a batch ends. Those from batchStart on are in the open batch.
	jobs       []api.JobSpec
	batchStart int
	batch      manifest.Manifest
	batched    map[string]bool
	// grown counts the batch's entries beyond those of its first job.
	grown int
}

func (u *uploader) cluster(ctx context.Context, spec *api.ClusterSpec) error {
	u.sent, u.batched = map[string]*manifest.Tree{}, map[string]bool{}
	proc, node := 0, 0
	for _, entry := range spec.Jobs {
		whole := entry.Over(&spec.Common)
		var sources []manifest.Source
		// The jobs that these come after may yet write their inputs.
		if mayTravel(&whole) && whole.Inputs == "" && (u.mustRead || !whole.HasParents()) {
			sources = manifest.Sources(&whole)
		}
		count, nodes := max(whole.Count, 1), max(whole.MachineCount, 1)
		if count > api.MaxClusterJobs || nodes > api.MaxClusterJobs {
			return nil // The pool refuses it, and says why.
		}
		if spec.Gang {
			count, nodes = 1, count*nodes
		} else {
			node = 0
		}
		if err := u.entry(ctx, entry, sources, proc+whole.ProcessOffset, count, node, nodes); err != nil {
			return err
		}
		proc, node = proc+count, node+nodes
	}
	if err := u.endBatch(ctx); err != nil {
		return err
	}
	if spec.Jobs = u.jobs; !slices.ContainsFunc(u.jobs, func(entry api.JobSpec) bool { return entry.Inputs != u.jobs[0].Inputs }) && u.jobs[0].Inputs != "" {
		spec.Common.Inputs = u.jobs[0].Inputs
		for i := range u.jobs {
			u.jobs[i].Inputs = ""
		}
	}
	return nil
}

// entry adds count jobs from proc on, whose nodes are numbered from node on.
func (u *uploader) entry(ctx context.Context, entry api.JobSpec, sources []manifest.Source, proc, count, node, nodes int) error {
	const process, nodeMacro = "$(Process)", "$(Node)"
	uses := func(macro string) bool {
		return slices.ContainsFunc(sources, func(s manifest.Source) bool { return strings.Contains(s.Path, macro) })
	}
	distinct, done := count, 0
	if !uses(process) {
		distinct = 1
	}
	if !uses(nodeMacro) {
		nodes = 1
	}
	for i := range distinct {
		if u.grown > batchEntries {
			if part := entry; i > done {
				part.Count, entry.Count, done = i-done, count-i, i
				u.jobs = append(u.jobs, part)
			}
			if err := u.endBatch(ctx); err != nil {
				return err
			}
		}
		first := len(u.batch.Trees) == 0
		for n := range nodes {
			for _, source := range sources {
				source.Path = strings.ReplaceAll(strings.ReplaceAll(source.Path, process, strconv.Itoa(proc+i)), nodeMacro, strconv.Itoa(node+n))
				if err := u.add(ctx, source, first); err != nil {
					return err
				}
			}
		}
	}
	u.jobs = append(u.jobs, entry)
	return nil
}

func (u *uploader) add(ctx context.Context, source manifest.Source, first bool) error {
	if u.batched[source.Path] || !path.IsAbs(source.Path) {
		return nil
	}
	u.batched[source.Path] = true
	tree, known := u.sent[source.Path]
	if !known {
		// A path with a macro that only the pool can expand is missing too.
		scanned, err := manifest.Own().Scan(ctx, source)
		if err == nil {
			tree = &scanned
		} else if ctx.Err() != nil || u.mustRead && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if tree != nil {
		if u.batch.Trees = append(u.batch.Trees, *tree); !first {
			u.grown += len(tree.Entries)
		}
	}
	return nil
}

// endBatch uploads the batch's files and then its manifest, and names that in its jobs.
func (u *uploader) endBatch(ctx context.Context) error {
	batch, jobs := u.batch, u.jobs[u.batchStart:]
	u.batch, u.batchStart, u.grown, u.batched = manifest.Manifest{}, len(u.jobs), 0, map[string]bool{}
	var fresh manifest.Manifest
	for i, tree := range batch.Trees {
		if u.sent[string(tree.Name)] == nil {
			fresh.Trees, u.sent[string(tree.Name)] = append(fresh.Trees, tree), &batch.Trees[i]
		}
	}
	if !slices.ContainsFunc(batch.Trees, func(tree manifest.Tree) bool { return len(tree.Entries) > 0 }) {
		return nil
	}
	text, err := json.Marshal(batch)
	if err = errors.Join(err, batch.Check()); err == nil {
		err = fresh.EachContent(ctx, u.send)
	}
	if err != nil {
		return err
	}
	stored, err := u.client.Upload(ctx, u.owner, bytes.NewReader(text), int64(len(text)))
	for i := range jobs {
		if jobs[i].Inputs == "" {
			jobs[i].Inputs = stored.Digest
		}
	}
	return err
}

func (u *uploader) send(ctx context.Context, input string, e api.FileEntry) error {
	file, err := manifest.Own().Open(input, e.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err = u.client.Store(ctx, sdk.File{Digest: e.Digest, Owner: u.owner}, file, e.Size); errors.Is(err, sdk.ErrInvalid) {
		err = manifest.ErrChanged
	}
	if err != nil {
		return &fs.PathError{Op: "uploading", Path: path.Join(input, string(e.Path)), Err: err}
	}
	return nil
}
