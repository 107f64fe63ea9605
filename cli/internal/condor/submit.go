package condor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/api/submitfile"
	"github.com/roost-sched/roost/cli/internal/submission"
	"github.com/roost-sched/roost/events"
)

// submit is condor_submit.
type submit struct {
	*call
	options         submitfile.Options
	file, batchName string
	terse           bool
}

func declareSubmit(c *call, flags *flagSet) action {
	s := &submit{call: c}
	flags.toggle("te|rse", "print only the first and last job's ids", &s.terse)
	flags.on("a|ppend", "LINE", "a line to read before the queue statement (repeats)", func(operands []string) error {
		if word, _, _ := strings.Cut(strings.TrimSpace(operands[0]), " "); strings.EqualFold(word, "queue") {
			s.options.Queue = operands[0]
		} else {
			s.options.Append = append(s.options.Append, operands[0])
		}
		return nil
	})
	flags.on("q|ueue", "ARGS…", "the queue statement, for a file that has none", func(operands []string) error {
		s.options.Queue = strings.Join(operands, " ")
		return nil
	})
	flags.text("b|atch-name", "NAME", "the name under which condor_q groups the jobs", &s.batchName)
	flags.text("f|ile", "FILE", "the submit file, whatever its name looks like", &s.file)
	flags.when("disable", "do not check files, which Roost only warns of", func() {})
	return s.run
}

func (s *submit) run(ctx context.Context, words []string) error {
	for _, word := range words {
		switch {
		case strings.Contains(word, "="):
			s.options.Definitions = append(s.options.Definitions, word)
		case s.file != "":
			return fmt.Errorf("%q is not name=value; submit one file at a time", word)
		default:
			s.file = word
		}
	}
	if err := s.queue(ctx); err != nil {
		s.warnf("ERROR: %v", err)
		return errReported
	}
	return nil
}

func (s *submit) parse() (*submitfile.Submission, error) {
	s.options.Environ = os.Environ()
	if s.file == "" || s.file == "-" {
		return submitfile.Parse("stdin", s.Stdin, s.options)
	}
	s.options.Stdin = s.Stdin
	return submitfile.ParseFile(s.file, s.options)
}

func (s *submit) queue(ctx context.Context) error {
	parsed, err := s.parse()
	if err != nil {
		return err
	}
	for _, warning := range parsed.Warnings {
		s.warnf("WARNING: %s", warning)
	}
	spec := parsed.Cluster
	if len(spec.Jobs) == 0 {
		return errors.New("the queue statements make no jobs")
	}
	if s.batchName != "" {
		spec.Common.BatchName = s.batchName
		for i := range spec.Jobs {
			spec.Jobs[i].BatchName = ""
		}
	}
	if err := s.connect(); err != nil {
		return err
	}
	submitted, err := submission.Submit(ctx, s.client, spec, submission.Options{
		Stranded: func(submitted api.Submitted) {
			s.warnf("WARNING: no agent shares this machine's files, so get the outputs with: roost fetch %d", submitted.Cluster)
		},
		Warn: func(why api.Why) { s.warnf("WARNING: %s", why.Summary) },
	})
	if err != nil {
		return err
	}
	if news := parsed.News(submitted.Warning); news != "" {
		s.warnf("WARNING: %s", news)
	}
	s.report(submitted)
	return nil
}

func (s *submit) report(submitted api.Submitted) {
	if s.terse {
		s.sayf("%s - %s", submitted.First, events.JobID{Cluster: submitted.Cluster, Proc: submitted.Count - 1})
		return
	}
	const mostDots = 1000
	s.sayf("Submitting job(s)%s", strings.Repeat(".", min(submitted.Count, mostDots)))
	s.sayf("%d job(s) submitted to cluster %d.", submitted.Count, submitted.Cluster)
}
