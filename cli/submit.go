package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/api/submitfile"
	"github.com/roost-sched/roost/cli/internal/submission"
	"github.com/roost-sched/roost/cli/internal/workflow"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

type submitCommand struct {
	stdin         func() io.Reader
	options       submitfile.Options
	workflow      workflow.Options
	key           string
	dryRun, terse bool
}

func newSubmitCommand() *cobra.Command {
	c := new(submitCommand)
	cmd := sessionCommand(&cobra.Command{
		Use:   "submit FILE.sub [name=value…] | FILE.dag",
		Short: "Queue the jobs of an HTCondor submit file, or a DAG",
		Long:  "Queue the jobs of an HTCondor submit file, all or none. The file - is standard input.\nEach name=value defines a macro before the file is read.\nA FILE.dag is a DAGMan workflow, which resumes where it last failed.",
		Example: `  roost submit sweep.sub dataset=march
  roost submit sweep.sub --append request_memory=4G --dry-run`,
		Args: takes(1, unlimited),
	}, c.run)
	c.stdin = cmd.InOrStdin
	flags := cmd.Flags()
	flags.BoolVar(&c.dryRun, "dry-run", false, "print the jobs and queue nothing; needs no pool")
	flags.BoolVar(&c.terse, "terse", false, "print only the cluster's id")
	flags.StringArrayVarP(&c.options.Append, "append", "a", nil, "a `name=value` that overrides the file's (repeats)")
	flags.StringVar(&c.options.Queue, "queue", "", "the queue `STATEMENT`, for a file that has none")
	flags.StringVar(&c.key, "idempotency-key", "", "queue the jobs once, however often they are submitted with this `KEY`")
	workflowFlags(flags, &c.workflow)
	cmd.MarkFlagsMutuallyExclusive("terse", "json")
	cmd.MarkFlagsMutuallyExclusive("terse", "dry-run")
	return cmd
}

func (c *submitCommand) run(ctx context.Context, s *session, args []string) error {
	var files []string
	for _, arg := range args {
		if strings.Contains(arg, "=") && (len(files) > 0 || !strings.HasSuffix(arg, ".sub") && !workflow.IsFile(arg)) {
			c.options.Definitions = append(c.options.Definitions, arg)
		} else {
			files = append(files, arg)
		}
	}
	if len(files) == 0 {
		// The file's own name has an equals sign.
		files, c.options.Definitions = args[:1], args[1:]
	}
	if len(files) > 1 {
		return fmt.Errorf("%q is not name=value; submit one file at a time", files[1])
	}
	if workflow.IsFile(files[0]) {
		return c.runWorkflow(ctx, s, files[0])
	}
	if !reflect.ValueOf(c.workflow).IsZero() {
		return errors.New("--force, --max-jobs, --max-idle and --getenv are for a DAG, whose file's name ends in .dag")
	}
	parsed, err := parseFile(s.console, files[0], c.stdin(), c.options)
	if err != nil {
		return err
	}
	if c.dryRun {
		return printDryRun(s, parsed)
	}
	if len(parsed.Cluster.Jobs) == 0 {
		return queuesNothing(files[0])
	}
	return c.submit(ctx, s, func(ctx context.Context, client *sdk.Client, options submission.Options) (api.Submitted, error) {
		submitted, err := submission.Submit(ctx, client, parsed.Cluster, options)
		submitted.Warning = parsed.News(submitted.Warning)
		return submitted, err
	})
}

func (c *submitCommand) submit(ctx context.Context, s *session, queue func(context.Context, *sdk.Client, submission.Options) (api.Submitted, error)) error {
	if err := s.connect(); err != nil {
		return err
	}
	submitted, err := queue(ctx, s.client, submission.Options{
		IdempotencyKey: c.key,
		Stranded:       s.noteStranded,
		Warn:           func(why api.Why) { s.explain(s.stderr, "warning: ", why) },
	})
	s.warnOf(submitted)
	switch {
	case err != nil:
		return err
	case s.json:
		return printJSON(s.stdout, submitted)
	case c.terse:
		s.sayf("%d", submitted.Cluster)
	default:
		s.sayf("%s.", submittedText(submitted))
	}
	return nil
}

func (c *console) warnOf(submitted api.Submitted) {
	if submitted.Warning != "" {
		c.notef("warning: %s", submitted.Warning)
	}
}

func submittedText(submitted api.Submitted) string {
	return fmt.Sprintf("%s submitted to cluster %d (%s)", count(submitted.Count, "job"), submitted.Cluster,
		jobRange(events.JobRange{Job: submitted.First, Count: submitted.Count}))
}

func queuesNothing(file string) error {
	return fmt.Errorf("%s: its queue statements make no jobs", file)
}

// parseFile reads a submit file in this process's directory and environment, and prints its warnings.
func parseFile(c *console, path string, stdin io.Reader, options submitfile.Options) (parsed *submitfile.Submission, err error) {
	options.Environ = os.Environ()
	if path == "-" {
		parsed, err = submitfile.Parse("stdin", stdin, options)
	} else {
		options.Stdin = stdin
		parsed, err = submitfile.ParseFile(path, options)
	}
	if err != nil {
		return nil, err
	}
	for _, warning := range parsed.Warnings {
		c.notef("warning: %s", warning)
	}
	return parsed, nil
}
