package files

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"path"
	"slices"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/filestore"
	"github.com/roost-sched/roost/services/gateway/internal/history"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

func (s *Service) storedRoutes() []routing.Route {
	return []routing.Route{
		routing.Answers(routing.Operation{
			Pattern: "GET /v1/files", ID: "listFiles", Summary: "Show an owner's quota and largest stored files", Who: routing.Users,
		}, s.listFiles),
		routing.Answers(routing.Operation{
			Pattern: "DELETE /v1/files", ID: "deleteFiles", Summary: "Delete stored files that no job in the queue needs", Who: routing.Users,
		}, s.deleteFiles),
	}
}

// OwnerInput names whose files are meant.
type OwnerInput struct {
	Owner events.UserName `query:"owner" doc:"The default is the caller. Only admins may name another."`
}

func (in *OwnerInput) of(c *routing.Call) (events.UserName, error) {
	owner := cmp.Or(in.Owner, c.Caller.Name)
	if owner != c.Caller.Name && c.Caller.Role != events.RoleAdmin {
		return "", problem.New(http.StatusForbidden, "only an admin may see or delete the files of %s", owner)
	}
	return owner, nil
}

func (s *Service) listFiles(c *routing.Call, in *OwnerInput) (listed api.StoredFiles, _ error) {
	const most = 1000
	owner, err := in.of(c)
	if err != nil {
		return listed, err
	}
	if listed, err = s.store.List(c.Ctx, owner, most); err != nil {
		return listed, fileProblem(filestore.Key{}, err)
	}
	if c.Caller.Role != events.RoleAdmin {
		listed.Owners = slices.DeleteFunc(listed.Owners, func(u api.FileUsage) bool { return u.Owner != owner })
	}
	unnamed := map[events.Digest]*api.StoredFile{}
	for i := range listed.Items {
		unnamed[listed.Items[i].Digest] = &listed.Items[i]
	}
	err = s.eachRecord(c.Ctx, owner, func(r *projection.Record) error {
		name := func(digest events.Digest, name string, onlyCopy bool) {
			if file := unnamed[digest]; file != nil && (file.Name == "" || onlyCopy) {
				file.Job, file.Name, file.OnlyCopy = r.ID, api.FileName(name), file.OnlyCopy || onlyCopy
			}
		}
		return cmp.Or(s.eachResult(c.Ctx, r, name), s.eachSaved(c.Ctx, r, name))
	})
	return listed, err
}

// eachRecord visits an owner's jobs that have run, live or finished. It may visit one twice.
func (s *Service) eachRecord(ctx context.Context, owner events.UserName, visit func(*projection.Record) error) error {
	var records []projection.Record
	s.pool.Replica.View(func(state *projection.State) {
		for j := range state.Jobs(events.JobID{}) {
			if j.Past != nil && j.Origin.Owner == owner {
				records = append(records, j.Record)
			}
		}
	})
	query := history.Query{Last: events.JobID{Cluster: math.MaxInt64, Proc: api.MaxClusterJobs}, Owner: owner, Limit: 4096}
	for {
		for i := range records {
			if err := visit(&records[i]); err != nil {
				return err
			}
		}
		var err error
		if records, err = s.pool.Finished(ctx, query); err != nil || len(records) == 0 {
			return err
		}
		query.First = records[len(records)-1].Last()
		query.First.Proc++
	}
}

// eachResult names the contents that a job's last attempt left. It does not look into outputs that were delivered.
func (s *Service) eachResult(ctx context.Context, r *projection.Record, visit func(digest events.Digest, name string, onlyCopy bool)) error {
	for _, node := range r.History().Nodes {
		left := node.Artifacts
		visit(left.Stdout, "stdout", !left.Delivered || r.Spec.Get().Output == "")
		visit(left.Stderr, "stderr", !left.Delivered || r.Spec.Get().Error == "")
		visit(left.Outputs, "list of outputs", left.Outputs != "" && !left.Delivered)
		if left.Outputs == "" || left.Delivered {
			continue
		}
		key := filestore.Key{Owner: r.Origin.Owner, Digest: left.Outputs}
		index, err := s.store.Index(ctx, key)
		if errors.Is(err, filestore.ErrNotFound) {
			continue
		} else if err != nil {
			return fileProblem(key, err)
		}
		for tree, e := range index.Manifest.Entries() {
			if tree != "" {
				visit(e.Digest, path.Join(tree, string(e.Path)), true)
			}
		}
	}
	return nil
}

type deleteInput struct {
	OwnerInput
	Job    events.Target `query:"job" doc:"What this finished job, or the finished jobs of this cluster, left."`
	Digest digest        `query:"sha256" doc:"This one file."`
	All    bool          `query:"all" doc:"All of them."`
}

func (s *Service) deleteFiles(c *routing.Call, in *deleteInput) (deleted api.DeletedFiles, _ error) {
	byJob, byDigest := in.Job.Cluster != 0, in.Digest.Digest != ""
	if byJob && in.Owner == "" {
		record, err := s.pool.Record(c.Ctx, s.pool.Now(), in.Job.JobID())
		if err != nil {
			return deleted, err
		}
		in.Owner = record.Origin.Owner
	}
	owner, err := in.of(c)
	if err != nil {
		return deleted, err
	}
	chosen := func(digest events.Digest) bool { return in.All || digest == in.Digest.Digest }
	switch {
	case byJob && (byDigest || in.All) || !byJob && byDigest == in.All:
		return deleted, problem.New(http.StatusBadRequest, "name the files in one way: by job, by sha256 or with all")
	case byJob:
		var own map[events.Digest]bool
		if own, deleted.Shared, err = s.resultsOf(c.Ctx, owner, in.Job); err != nil {
			return deleted, err
		}
		chosen = func(digest events.Digest) bool { return own[digest] }
	}
	if !byDigest {
		if err := s.giveUpDebts(c, owner, in.Job); err != nil {
			return deleted, err
		}
	}
	if err := s.store.Delete(c.Ctx, owner, chosen, &deleted); err != nil {
		return deleted, fileProblem(filestore.Key{}, err)
	}
	return deleted, nil
}

// resultsOf returns the contents that a target's jobs left, but for those that are
// also the only copy of another job's result, which it counts.
func (s *Service) resultsOf(ctx context.Context, owner events.UserName, target events.Target) (own map[events.Digest]bool, shared int, err error) {
	own = map[events.Digest]bool{}
	for _, mine := range []bool{true, false} {
		err = cmp.Or(err, s.eachRecord(ctx, owner, func(r *projection.Record) error {
			if r.Range().Overlaps(target) != mine {
				return nil
			}
			return s.eachResult(ctx, r, func(digest events.Digest, _ string, onlyCopy bool) {
				if mine && digest != "" {
					own[digest] = true
				} else if onlyCopy && own[digest] {
					own[digest], shared = false, shared+1
				}
			})
		}))
	}
	return own, shared, err
}

// giveUpDebts ends those of an owner's finished jobs: of a target, or all of them if that is zero.
func (s *Service) giveUpDebts(c *routing.Call, owner events.UserName, target events.Target) error {
	var debts []rules.Outputs
	failure := &events.Hold{Code: events.HoldOutputTransfer, Reason: "deleted by " + string(c.Caller.Name)}
	s.pool.Replica.View(func(state *projection.State) {
		for debt := range state.OutputDebts(target.JobID()) {
			if debt.Owner == owner && (target.Cluster == 0 || target.Includes(debt.Job)) && state.Job(debt.Job) == nil {
				debts = append(debts, rules.Outputs{Job: debt.Job, Debt: debt.Seq, Failure: failure})
			}
		}
	})
	for some := range slices.Chunk(debts, 1000) {
		if _, err := s.writer.Do(c.Ctx, c.Caller.Identity, &rules.Command{Outputs: some}); err != nil {
			return err
		}
	}
	return nil
}
