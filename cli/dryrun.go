package cli

import (
	"cmp"

	"github.com/roost-sched/roost/api/submitfile"
)

func printDryRun(s *session, parsed *submitfile.Submission) error {
	jobs := func(yield func(submitfile.Job, error) bool) {
		for job := range parsed.DryRun() {
			if !yield(job, nil) {
				return
			}
		}
	}
	if s.json {
		return printList(s.stdout, "jobs", jobs)
	}
	var more bool
	err := listing[submitfile.Job]{
		header: []string{"PROC", "NODES", "CPUS", "MEMORY", "OUTPUT", "COMMAND"},
		row: func(job submitfile.Job) []any {
			var cpus any = job.RequestCPUs
			if job.RequestCPUsExpr != "" {
				cpus = job.RequestCPUsExpr
			}
			return []any{
				job.Proc, max(job.MachineCount, 1), cpus, cmp.Or(string(job.RequestMemoryExpr), job.RequestMemory.Short()),
				job.Output, shellWords(append([]string{cmp.Or(job.Executable, job.ContainerImage)}, job.Arguments...)...),
			}
		},
		none: "The file makes no jobs.",
	}.print(s, first(jobs, screenful, &more))
	if more {
		total := 0
		for i := range parsed.Cluster.Jobs {
			total += max(parsed.Cluster.Jobs[i].Count, 1)
		}
		s.notef("These are the first %d of %d jobs; --json prints all.", screenful, total)
	}
	return err
}
