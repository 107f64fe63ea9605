package condor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/cli/internal/submission"
	"github.com/roost-sched/roost/cli/internal/workflow"
)

// submitDAG is condor_submit_dag.
type submitDAG struct {
	*call
	options   workflow.Options
	batchName string
	onlyCheck bool
}

func declareSubmitDAG(c *call, flags *flagSet) action {
	s := &submitDAG{call: c, options: workflow.Defaults()}
	flags.caseless = true
	flags.toggle("f|orce", "start over, and do not resume", &s.options.Force)
	flags.toggle("no_s|ubmit", "check the file, and queue nothing", &s.onlyCheck)
	flags.text("bat|ch-name batch_name", "NAME", "the name under which condor_q groups the jobs", &s.batchName)
	flags.count("maxj|obs", "keep at most N nodes in the queue", &s.options.MaxJobs)
	flags.count("maxpr|e", "run at most N PRE scripts at once", &s.options.MaxPre)
	flags.count("maxpo|st", "run at most N POST scripts at once", &s.options.MaxPost)
	flags.on("p|riority", "N", "add N to each node's priority", func(operands []string) (err error) {
		if s.options.Priority, err = strconv.Atoi(operands[0]); err != nil {
			return fmt.Errorf("%q is not a whole number", operands[0])
		}
		return nil
	})
	flags.toggle("alwaysrun|post", "run a POST script even if the PRE script failed", &s.options.AlwaysRunPost)
	flags.when("dontalwaysrun|post", "do not, which is the default", func() { s.options.AlwaysRunPost = false })
	flags.when("import_env", "give the workflow all of this environment", func() { s.options.Getenv = "true" })
	flags.on("include_env", "NAMES", "give the workflow these variables too", func(operands []string) error {
		if s.options.Getenv != "true" {
			s.options.Getenv += " " + operands[0]
		}
		return nil
	})
	flags.when("update_submit", "replace the .condor.sub file, of which Roost needs none", func() {})
	flags.when("suppress_notification", "send no mail, as always", func() {})
	return func(ctx context.Context, words []string) error {
		if err := s.run(ctx, words); err != nil {
			s.warnf("ERROR: %v", err)
			return errReported
		}
		return nil
	}
}

func (s *submitDAG) run(ctx context.Context, words []string) error {
	if len(words) != 1 {
		return errors.New("name one DAG file; to run several as one, SPLICE them")
	}
	file := words[0]
	loaded, err := workflow.Load(".", file, os.Environ(), s.options)
	if err != nil {
		return err
	}
	for _, warning := range loaded.Warnings {
		s.warnf("WARNING: %s", warning)
	}
	if loaded.Rescue != "" {
		s.sayf("Running rescue DAG %s", loaded.Rescue)
	}
	if s.onlyCheck {
		s.sayf("%s is valid. With -no_submit, nothing is queued and no file is written.", file)
		return nil
	}
	job := &loaded.Job
	job.Output, job.Error, job.Log = file+".dagman.out", file+".lib.err", file+".dagman.log"
	if s.batchName != "" {
		job.BatchName = s.batchName
	}
	if err := s.connect(); err != nil {
		return err
	}
	submitted, err := loaded.Submit(ctx, s.client, submission.Options{
		Warn: func(why api.Why) { s.warnf("WARNING: %s", why.Summary) },
	})
	if err != nil {
		return err
	}
	s.sayf("Log of the workflow's progress           : %s", job.Output)
	s.sayf("Log of the life of the workflow's own job: %s", job.Log)
	s.sayf("")
	(&submit{call: s.call}).report(submitted)
	return nil
}
