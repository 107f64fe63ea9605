package condor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/api/submitfile"
	"github.com/roost-sched/roost/cli/internal/submission"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// submit is condor_submit.
type submit struct {
	*call
	options         submitfile.Options
	file, batchName string
	// adsFile is where a dry run writes.
	adsFile                   string
	maxJobs                   int
	terse, verbose, unchecked bool
	interactive               bool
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
	flags.toggle("disable", "queue the jobs even if the executable or initialdir is not there", &s.unchecked)
	flags.toggle("v verb|ose", "print each job's ad", &s.verbose)
	flags.text("dr|y-run", "FILE", "write the jobs' ads to this file, or with - print them, and queue nothing", &s.adsFile)
	flags.count("max|jobs", "queue nothing if there are more than N jobs", &s.maxJobs)
	flags.toggle("i|nteractive", "open a shell in the place of the file's first job", &s.interactive)
	flags.when("si|ngle-cluster", "make one cluster, as always", func() {})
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
	err := s.queue(ctx)
	if _, reported := errors.AsType[exitStatus](err); err == nil || reported {
		return err
	}
	s.warnf("ERROR: %v", err)
	return errReported
}

func (s *submit) parse() (*submitfile.Submission, error) {
	if s.options.Environ = os.Environ(); s.interactive {
		return s.parseInteractive()
	}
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
	if err := s.check(parsed); err != nil {
		return err
	}
	spec := &parsed.Cluster
	if s.batchName != "" {
		spec.Common.BatchName = s.batchName
		for i := range spec.Jobs {
			spec.Jobs[i].BatchName = ""
		}
	}
	if s.adsFile != "" {
		return s.dryRun(parsed)
	}
	if err := s.connect(); err != nil {
		return err
	}
	if s.interactive {
		return s.interact(ctx, spec)
	}
	submitted, err := submission.Submit(ctx, s.client, *spec, submission.Options{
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
	if s.verbose && !s.terse {
		s.printAds(ctx, submitted.Cluster)
	} else {
		s.report(submitted)
	}
	return nil
}

func (s *submit) check(parsed *submitfile.Submission) error {
	for _, warning := range parsed.Warnings {
		// Scripts count on HTCondor's refusal of these.
		if (warning.Missing == "executable" || warning.Missing == "initialdir") && !s.unchecked && s.adsFile == "" {
			return fmt.Errorf("%s; if it will when the job starts, give -disable", warning)
		}
		s.warnf("WARNING: %s", warning)
	}
	spec, count := &parsed.Cluster, 0
	if len(spec.Jobs) == 0 {
		return errors.New("the queue statements make no jobs")
	}
	for i := range spec.Jobs {
		count += cmp.Or(spec.Jobs[i].Count, spec.Common.Count, 1)
	}
	if s.maxJobs > 0 && count > s.maxJobs {
		return fmt.Errorf("Number of submitted jobs would exceed -maxjobs (%d)", s.maxJobs) //nolint:staticcheck // HTCondor's words.
	}
	return nil
}

func (s *submit) printAds(ctx context.Context, cluster events.ClusterID) {
	s.sayf("Submitting job(s)")
	err := each(s.jobAds(ctx, &selection{}, sdk.JobFilter{Cluster: cluster}), func(a *ad) {
		s.sayf("** Proc %s:", a.jobID())
		a.printLong(s.out, nil)
	})
	if err != nil {
		// To fail would have a script submit them again.
		s.warnf("WARNING: cluster %d is queued, but its ads could not be read: %v", cluster, err)
	}
	s.sayf("")
}

const mostDots = 1000

func (s *submit) report(submitted api.Submitted) {
	if s.terse {
		s.sayf("%s - %s", submitted.First, events.JobID{Cluster: submitted.Cluster, Proc: submitted.Count - 1})
		return
	}
	s.sayf("Submitting job(s)%s", strings.Repeat(".", min(submitted.Count, mostDots)))
	s.sayf("%d job(s) submitted to cluster %d.", submitted.Count, submitted.Cluster)
}
