package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/api/submitfile"
	"github.com/roost-sched/roost/cli/internal/submission"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// submit queues a task's jobs, or fails that step. An error is the run's own.
func (r *runner) submit(ctx context.Context, t *task) error {
	if r.byStep[t.id(jobStep)] != nil {
		r.adopt(t) // An earlier run's submission has arrived meanwhile.
		return nil
	}
	var submitted api.Submitted
	var hopeless []api.Why
	spec, err := r.describe(t)
	if err == nil {
		err = persist(ctx, r.warnf, func() (err error) {
			submitted, err = submission.Submit(ctx, r.Client, spec, submission.Options{
				IdempotencyKey: string(events.DigestOf(fmt.Appendf(nil, "%s %d %s", r.state.run, t.try, t.Name))),
				Warn:           func(why api.Why) { hopeless = append(hopeless, why) },
			})
			return err
		})
	}
	switch {
	case ctx.Err() != nil || errors.Is(err, sdk.ErrUnauthorized):
		return cmp.Or(context.Cause(ctx), err)
	case errors.Is(err, sdk.ErrConflict):
		r.adopt(t) // The key has queued the jobs, from files that have changed since.
	case err != nil:
		r.sayf("%s: %v", t.Name, err)
		r.note(t.id(jobStep), notSubmitted)
		r.stepEnded(t, jobStep, notSubmitted)
	default:
		r.sayf("%s is submitted as cluster %d", t.Name, submitted.Cluster)
		if submitted.Warning != "" {
			r.warnf("%s", submitted.Warning)
		}
		r.clusterOf(t.id(jobStep)).count = submitted.Count
		r.adopt(t)
	}
	for _, why := range hopeless {
		t.jobs.hopeless = true
		r.sayf("warning: %s waits: %s", t.Name, why.Summary)
	}
	return nil
}

// describe reads what a task runs, and marks that as the workflow's.
func (r *runner) describe(t *task) (spec api.ClusterSpec, err error) {
	const mostParents = 100
	parents, all := t.Parents(mostParents)
	if !all {
		parents = nil
	}
	if t.Subdag {
		spec, err = r.describeSubdag(t)
	} else {
		spec, err = r.describeJobs(t, strings.Join(parents, ","))
	}
	marks := map[string]events.Expression{
		events.WorkflowAttribute: integer(r.id), nodeAttribute: quote(t.Name), tryAttribute: integer(t.try),
		"DAGParentNodeNames": quote(strings.Join(parents, ",")), "DAG_Status": integer(r.status),
	}
	isMark := func(name string, _ events.Expression) bool {
		return strings.EqualFold(name, events.WorkflowAttribute) || strings.EqualFold(name, nodeAttribute) || strings.EqualFold(name, tryAttribute)
	}
	for i := range spec.Jobs {
		maps.DeleteFunc(spec.Jobs[i].Attributes, isMark)
	}
	common := &spec.Common
	maps.DeleteFunc(common.Attributes, isMark)
	maps.Copy(marks, common.Attributes)
	common.Attributes, common.SubmitHost, common.FilesystemDomain = marks, r.own.SubmitHost, r.own.FilesystemDomain
	common.BatchName, common.AccountingGroup = cmp.Or(common.BatchName, r.own.BatchName), cmp.Or(common.AccountingGroup, r.own.AccountingGroup)
	return spec, err
}

func (r *runner) describeSubdag(t *task) (api.ClusterSpec, error) {
	// It has the environment that this workflow has, but a config file of its own.
	options := Options{Force: r.Force && t.try == 0, UseDagDir: r.UseDagDir, Getenv: "true", given: maps.Clone(r.given)}
	if priority := r.settings.priority + t.Priority; priority != 0 {
		if err := options.Set(Priority, strconv.Itoa(priority)); err != nil {
			return api.ClusterSpec{}, err
		}
	}
	inner, err := Load(within(r.own.InitialDir, t.Dir), t.File, r.environ(), options)
	if err != nil {
		return api.ClusterSpec{}, err
	}
	if inner.Job.Attributes[fileAttribute] == r.own.Attributes[fileAttribute] {
		return api.ClusterSpec{}, t.pos.Errorf("a workflow cannot be its own SUBDAG")
	}
	inner.Job.BatchName = ""
	return api.ClusterSpec{Jobs: []api.JobSpec{inner.Job}}, nil
}

func (r *runner) describeJobs(t *task, parents string) (_ api.ClusterSpec, err error) {
	given := []string{
		definition("JOB", t.Name), definition("DAG_NODE_NAME", t.Name), definition("DAG_PARENT_NAMES", parents),
		definition("RETRY", strconv.Itoa(t.try)), definition(events.WorkflowAttribute, string(integer(r.id))),
		definition("DAG_STATUS", string(integer(r.status))), definition("FAILED_COUNT", strconv.Itoa(len(r.failed))),
	}
	if priority := r.settings.priority + t.Priority; priority != 0 {
		given = append(given, definition("priority", strconv.Itoa(priority)))
	}
	before, after := r.settings.linesFor(t.Node)
	options := submitfile.Options{Dir: within(r.own.InitialDir, t.Dir), Environ: r.environ(), Definitions: append(given, before...), Append: after}
	var parsed *submitfile.Submission
	if d := t.inline; d == nil {
		parsed, err = submitfile.ParseFile(t.File, options)
	} else {
		if !d.queues {
			options.Queue = "queue"
		}
		// Blank lines give messages the numbers that the lines have in the workflow's file.
		parsed, err = submitfile.Parse(d.pos.File, strings.NewReader(strings.Repeat("\n", d.pos.Line)+d.text), options)
	}
	if err != nil {
		return api.ClusterSpec{}, err
	}
	for _, warning := range parsed.Warnings {
		r.warnf("%s", warning)
	}
	if jobs := parsed.Cluster.Jobs; len(jobs) == 0 {
		err = errors.New("its queue statements make no jobs")
	} else if r.settings.oneJobEach && !parsed.Cluster.Gang && (len(jobs) > 1 || jobs[0].Over(&parsed.Cluster.Common).Count > 1) {
		err = errors.New("its queue statements make several jobs, which DAGMAN_PROHIBIT_MULTI_JOBS forbids")
	}
	return parsed.Cluster, err
}

// linesFor returns what goes before a node's submit file, and what goes over it.
func (s *settings) linesFor(n *Node) (before, after []string) {
	for _, v := range n.variables {
		if v.where == appended || v.where != prepended && s.appendVars {
			after = append(after, v.line)
		} else {
			before = append(before, v.line)
		}
	}
	if s.suppressLogs {
		after = append(after, "log =")
	}
	if s.suppressMail {
		after = append(after, "notification = never")
	}
	return before, after
}
