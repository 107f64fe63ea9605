package condor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/cli/internal/submission"
	"github.com/roost-sched/roost/cli/internal/workflow"
	"github.com/roost-sched/roost/internal/macro"
)

// submitDAG is condor_submit_dag.
type submitDAG struct {
	*call
	options            workflow.Options
	batchName, outDir  string
	onlyCheck, verbose bool
}

func (s *submitDAG) declareSettings(flags *flagSet) {
	number := func(names, help string, setting workflow.Setting) {
		flags.on(names, "N", help, func(operands []string) error { return s.options.Set(setting, operands[0]) })
	}
	fixed := func(names, help string, setting workflow.Setting, value string) {
		flags.on(names, "", help, func([]string) error { return s.options.Set(setting, value) })
	}
	number("maxj|obs", "keep at most N nodes in the queue", workflow.MaxJobs)
	number("maxi|dle", "submit no node while N jobs are idle or held", workflow.MaxIdle)
	number("maxpr|e", "run at most N PRE scripts at once", workflow.MaxPre)
	number("maxpo|st", "run at most N POST scripts at once", workflow.MaxPost)
	number("p|riority", "add N to each node's priority", workflow.Priority)
	number("autore|scue", "with 0, do not resume from the newest rescue file", workflow.AutoRescue)
	fixed("alwaysrun|post", "run a POST script even if the PRE script failed", workflow.AlwaysRunPost, "true")
	fixed("dontalwaysrun|post", "do not, which is the default", workflow.AlwaysRunPost, "false")
	fixed("suppress_notification", "send no mail of the nodes' jobs", workflow.SuppressNotification, "true")
	fixed("dont_suppress_notification", "send what their submit files ask for, which is the default", workflow.SuppressNotification, "false")
	flags.text("conf|ig", "FILE", "read DAGMan's settings from this file", &s.options.ConfigFile)
}

func (s *submitDAG) declareOwnJob(flags *flagSet) {
	flags.text("bat|ch-name batch_name", "NAME", "the name under which condor_q groups the jobs", &s.batchName)
	flags.text("out|file_dir", "DIR", "write FILE.dag.dagman.out in this directory", &s.outDir)
	flags.on("a|ppend", "LINE", "a submit command for the workflow's own job (repeats)", func(operands []string) error {
		s.options.Append = append(s.options.Append, operands[0])
		return nil
	})
	flags.on("not|ification", "WHEN", "the same for notification = WHEN", func(operands []string) error {
		s.options.Append = append(s.options.Append, "notification = "+operands[0])
		return nil
	})
	flags.when("import_env", "give the workflow all of this environment", func() { s.options.Getenv = "true" })
	flags.on("include_env", "NAMES", "give the workflow these variables too", func(operands []string) error {
		if s.options.Getenv != "true" {
			s.options.Getenv += " " + operands[0]
		}
		return nil
	})
	flags.on("insert_env", "A=1;B=2", "set these variables for the workflow", s.insertVariables)
}

// insertVariables takes a first character that no name can start with as the separator.
func (s *submitDAG) insertVariables(operands []string) error {
	text, separator := strings.TrimSpace(operands[0]), ";"
	if strings.IndexAny(text, "|!#%&*+,-/:<>?@^~") == 0 {
		separator = text[:1]
	}
	for pair := range strings.SplitSeq(strings.Trim(text, separator), separator) {
		name, value, ok := strings.Cut(strings.TrimSpace(pair), "=")
		if !ok || !macro.IsName(name) {
			return fmt.Errorf("%q is not NAME=VALUE", macro.Excerpt(pair))
		}
		s.options.Variables[name] = value
	}
	return nil
}

func declareSubmitDAG(c *call, flags *flagSet) action {
	s := &submitDAG{call: c, options: workflow.Options{Variables: map[string]string{}}}
	flags.caseless = true
	flags.toggle("f|orce", "start over, and do not resume", &s.options.Force)
	flags.count("dores|cuefrom", "resume from rescue file N, and retire the later ones", &s.options.RescueFrom)
	flags.toggle("usedag|dir", "start each file's paths at its own directory", &s.options.UseDagDir)
	flags.toggle("no_s|ubmit", "check the file, and queue nothing", &s.onlyCheck)
	flags.toggle("v verb|ose", "say what was read, and what the workflow's job will run", &s.verbose)
	flags.on("de|bug", "LEVEL", "refused: the progress has one level of detail", func([]string) error {
		return errors.New("a workflow's progress has one level of detail")
	})
	s.declareSettings(flags)
	s.declareOwnJob(flags)
	flags.when("update_submit", "replace the .condor.sub file, of which Roost needs none", func() {})
	flags.when("no_r|ecurse", "read a SUBDAG's file only when its node is ready, as always", func() {})
	return func(ctx context.Context, words []string) error {
		if err := s.run(ctx, words); err != nil {
			s.warnf("ERROR: %v", err)
			return errReported
		}
		return nil
	}
}

func (s *submitDAG) run(ctx context.Context, words []string) error {
	if len(words) == 0 {
		return errors.New("name a DAG file")
	}
	file := words[0]
	s.options.More = words[1:]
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
	job := &loaded.Job
	if err := s.nameFiles(job, file); err != nil {
		return err
	}
	if s.verbose {
		s.sayf("Read %d nodes from %s.", len(loaded.Nodes), strings.Join(words, " "))
		s.sayf("The workflow's job runs roost %s in %s.", strings.Join(job.Arguments, " "), job.InitialDir)
	}
	if s.onlyCheck {
		s.sayf("%s is valid. With -no_submit, nothing is queued and no file is written.", strings.Join(words, " + "))
		return nil
	}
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

// nameFiles gives the workflow's job the files that -append has not.
func (s *submitDAG) nameFiles(job *api.JobSpec, file string) error {
	progress := file + ".dagman.out"
	if s.outDir != "" {
		if info, err := os.Stat(s.outDir); err != nil || !info.IsDir() {
			return fmt.Errorf("-outfile_dir: %s is not a directory", s.outDir)
		}
		progress = filepath.Join(s.outDir, filepath.Base(progress))
	}
	job.Output, job.Error, job.Log = cmp.Or(job.Output, progress), cmp.Or(job.Error, file+".lib.err"), cmp.Or(job.Log, file+".dagman.log")
	return nil
}
