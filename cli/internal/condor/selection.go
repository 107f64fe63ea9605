package condor

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// selection is the jobs that a command line names: those of any of the targets
// or owners, or of everyone if there are none, that meet the constraints.
type selection struct {
	targets []events.Target
	owners  []events.UserName
	constraints
}

func isID(word string) bool { return word != "" && strings.Trim(word, "0123456789.") == "" }

func (s *selection) add(words ...string) error {
	for _, word := range words {
		if word == "" {
			return errors.New("an empty argument names no job")
		}
		if !isID(word) {
			s.owners = append(s.owners, userName(word))
			continue
		}
		target, err := events.ParseTarget(strings.TrimSuffix(word, "."))
		if err != nil {
			return err
		}
		s.targets = append(s.targets, target)
	}
	return nil
}

// userName takes a name with or without the domain that ads give it.
func userName(word string) events.UserName {
	return events.UserName(strings.TrimSuffix(word, userDomain))
}

const userDomain = "@roost"

func (s *selection) namesSome() bool { return len(s.targets)+len(s.owners) > 0 }

// expression says all of the selection.
func (s *selection) expression() events.Expression {
	var clauses []string
	for _, target := range s.targets {
		clause := fmt.Sprintf("ClusterId == %d", target.Cluster)
		if !target.Whole {
			clause += fmt.Sprintf(" && ProcId == %d", target.Proc)
		}
		clauses = append(clauses, clause)
	}
	for _, owner := range s.owners {
		clauses = append(clauses, "Owner =?= "+classad.Quote(string(owner)))
	}
	return s.and(anyOf(clauses))
}

// filters narrows base to the selection. Ids are asked for by cluster, so that
// the pool need not look at other jobs.
func (s *selection) filters(base sdk.JobFilter) []sdk.JobFilter {
	if len(s.owners) == 1 && len(s.targets) == 0 {
		base.Owner, base.Constraint = s.owners[0], s.and()
		return []sdk.JobFilter{base}
	}
	if len(s.owners) > 0 || len(s.targets) == 0 {
		base.Constraint = s.expression()
		return []sdk.JobFilter{base}
	}
	byCluster := map[events.ClusterID][]events.Target{}
	for _, target := range s.targets {
		byCluster[target.Cluster] = append(byCluster[target.Cluster], target)
	}
	var filters []sdk.JobFilter
	for _, cluster := range slices.Sorted(maps.Keys(byCluster)) {
		base.Cluster = cluster
		for _, procs := range procClauses(byCluster[cluster]) {
			base.Constraint = s.and(procs)
			filters = append(filters, base)
		}
	}
	if base.NewestFirst {
		slices.Reverse(filters)
	}
	return filters
}

// procClauses selects one cluster's targets, in order, by conditions that fit in a URL.
func procClauses(targets []events.Target) (clauses []string) {
	const mostProcs = 500
	var procs []int
	for _, target := range targets {
		if target.Whole {
			return []string{""}
		}
		procs = append(procs, target.Proc)
	}
	slices.Sort(procs)
	for some := range slices.Chunk(slices.Compact(procs), mostProcs) {
		clauses = append(clauses, "member(ProcId, {"+strings.ReplaceAll(strings.Trim(fmt.Sprint(some), "[]"), " ", ",")+"})")
	}
	return clauses
}

// jobs lists the selected ones of the jobs that base admits.
func (c *call) jobs(ctx context.Context, s *selection, base sdk.JobFilter, options ...sdk.ReadOption) iter.Seq2[api.Job, error] {
	return func(yield func(api.Job, error) bool) {
		for _, filter := range s.filters(base) {
			for job, err := range c.client.Jobs(ctx, filter, options...) {
				if !yield(job, err) || err != nil {
					return
				}
			}
		}
	}
}

func (c *call) adOf(job *api.Job) *ad {
	a := newAd(job.Ad, c.now)
	// HTCondor has plain arguments under this name.
	if arguments := a.text("Arguments"); arguments != "" && !strings.Contains(arguments, "'") {
		a.setText("Args", arguments)
	}
	a.set("ServerTime", classad.Int(c.now.Unix()))
	return a
}

func (c *call) jobAds(ctx context.Context, s *selection, base sdk.JobFilter) ads {
	return func(yield func(*ad, error) bool) {
		for job, err := range c.jobs(ctx, s, base, sdk.WithAd()) {
			if !yield(c.adOf(&job), err) {
				return
			}
		}
	}
}

// condense names distinct jobs by as few targets as can be: by their cluster,
// where they are all of it.
func (c *call) condense(ctx context.Context, ids []events.JobID) ([]events.Target, error) {
	var targets []events.Target
	for len(ids) > 0 {
		n := 1
		for n < len(ids) && ids[n].Cluster == ids[0].Cluster {
			n++
		}
		some := ids[:n]
		if ids = ids[n:]; n > 1 {
			cluster, err := c.client.Cluster(ctx, some[0].Cluster)
			if err != nil {
				return nil, err
			}
			if n == cluster.Total {
				targets = append(targets, cluster.ID.Target())
				continue
			}
		}
		for _, id := range some {
			targets = append(targets, id.Target())
		}
	}
	return targets, nil
}

// resolve returns targets for the selected jobs that are in some states.
func (c *call) resolve(ctx context.Context, s *selection, states ...events.JobState) ([]events.Target, error) {
	var ids []events.JobID
	for job, err := range c.jobs(ctx, s, sdk.JobFilter{Queued: true, States: states}) {
		if err != nil {
			return nil, err
		}
		ids = append(ids, job.ID)
	}
	return c.condense(ctx, ids)
}

// confine narrows a selection that names no job or user to the caller's own
// jobs, unless the caller oversees the pool. It returns that owner, if any.
func (c *call) confine(ctx context.Context, s *selection) (events.UserName, error) {
	if s.namesSome() {
		return "", nil
	}
	me, err := c.client.WhoAmI(ctx)
	if err != nil || me.Role != events.RoleUser {
		return "", err
	}
	s.owners = []events.UserName{me.Name}
	return me.Name, nil
}
