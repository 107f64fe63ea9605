package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/cli/internal/submission"
	"github.com/roost-sched/roost/cli/internal/workflow"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

func workflowFlags(flags *pflag.FlagSet, options *workflow.Options) {
	flags.BoolVarP(&options.Force, "force", "f", false, "start a DAG over, and do not resume it")
	options.Flag(flags, workflow.MaxJobs, "keep at most `N` nodes of a DAG in the queue")
	options.Flag(flags, workflow.MaxIdle, "submit no node of a DAG while `N` of its jobs wait")
	flags.StringVar(&options.Getenv, "getenv", "", "give a DAG these `NAMES` of your environment too, or with true all of it")
}

// loadWorkflow reads a DAG in this process's directory and environment, and prints its warnings.
func loadWorkflow(c *console, file string, options workflow.Options) (*workflow.Workflow, error) {
	loaded, err := workflow.Load(".", file, os.Environ(), options)
	if err != nil {
		return nil, err
	}
	for _, warning := range loaded.Warnings {
		c.notef("warning: %s", warning)
	}
	if loaded.Rescue != "" {
		c.notef("Resuming from %s; `roost submit --force` starts over.", loaded.Rescue)
	}
	return loaded, nil
}

func (c *submitCommand) runWorkflow(ctx context.Context, s *session, file string) error {
	if len(c.options.Definitions)+len(c.options.Append) > 0 || c.options.Queue != "" {
		return errors.New("name=value, --append and --queue are for submit files; in a DAG, use VARS")
	}
	loaded, err := loadWorkflow(s.console, file, c.workflow)
	if err != nil {
		return err
	}
	if c.dryRun {
		return printNodes(s, loaded.Graph)
	}
	return c.submit(ctx, s, loaded.Submit)
}

// plannedNode is a node as a dry run shows it.
type plannedNode struct {
	Name     string   `json:"name"`
	File     string   `json:"file,omitempty"`
	Dir      string   `json:"dir,omitempty"`
	Parents  []string `json:"parents,omitempty"`
	Retries  int      `json:"retries,omitempty"`
	Priority int      `json:"priority,omitempty"`
	Category string   `json:"category,omitempty"`
	Done     bool     `json:"done,omitempty"`
	Final    bool     `json:"final,omitempty"`
	Service  bool     `json:"service,omitempty"`
}

func printNodes(s *session, graph *workflow.Graph) error {
	const mostParents = 100
	nodes := func(yield func(plannedNode, error) bool) {
		for _, n := range append(slices.Concat(graph.Services, graph.Nodes), graph.Final) {
			if n == nil {
				return
			}
			parents, all := n.Parents(mostParents)
			if !all {
				parents = append(parents, "…")
			}
			if !yield(plannedNode{n.Name, n.File, n.Dir, parents, n.Retries, n.Priority, n.Category, n.Done, n == graph.Final, n.Service}, nil) {
				return
			}
		}
	}
	if s.json {
		return printList(s.stdout, "nodes", nodes)
	}
	return listing[plannedNode]{
		header: []string{"NODE", "FILE", "RETRIES", "RUNS"},
		row: func(n plannedNode) []any {
			runs := "at once"
			switch {
			case n.Done:
				runs = "no more: it is done"
			case n.Service:
				runs = "beside the others"
			case n.Final:
				runs = "last"
			case len(n.Parents) > 0:
				runs = "after " + strings.Join(n.Parents, " ")
			}
			return []any{n.Name, n.File, n.Retries, runs}
		},
	}.print(s, nodes)
}

// newRunnerCommand is what a workflow's own job runs.
func newRunnerCommand() *cobra.Command {
	var config workflow.Config
	cmd := poolCommand(&cobra.Command{
		Use: workflow.RunCommand + " FILE.dag…", Short: "Run a workflow, as its job", Hidden: true, Args: takes(1, unlimited),
	}, func(ctx context.Context, s *session, args []string) (err error) {
		if config.Self, err = events.ParseJobID(os.Getenv("ROOST_JOB_ID")); err != nil {
			return errors.New("this command is for a workflow's own job; use roost submit FILE.dag")
		}
		config.File, config.More, config.Client = args[0], args[1:], s.client
		config.Say = func(line string) { s.sayf("%s  %s", time.Now().Format(time.TimeOnly), line) }
		code, err := workflow.Run(ctx, config)
		if err != nil {
			config.Say(err.Error())
			code = 1
		}
		if errors.Is(err, workflow.ErrInterrupted) {
			return syscall.Kill(os.Getpid(), syscall.SIGKILL)
		}
		return &exitError{code: code}
	})
	config.RunFlags(cmd.Flags())
	return cmd
}

// queueWorkflow takes up the job that runs a workflow already, as after a restart of its pool.
func queueWorkflow(ctx context.Context, client *sdk.Client, w *workflow.Workflow, options submission.Options) (api.Submitted, string, error) {
	submitted, err := w.Submit(ctx, client, options)
	if queued, ok := errors.AsType[*workflow.QueuedError](err); ok {
		id := queued.Job.ID
		return api.Submitted{Cluster: id.Cluster, Count: 1, First: id}, fmt.Sprintf("in the queue already, as job %s", id), nil
	}
	return submitted, submittedText(submitted), err
}

func isStall(line string) bool { return strings.Contains(line, workflow.Stalled) }

// relayAll relays several jobs, and closes lines when all have ended.
func relayAll(ctx context.Context, client *sdk.Client, jobs []events.JobID) (lines <-chan string, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	all := make(chan string)
	var relays, closer sync.WaitGroup
	for _, id := range jobs {
		relays.Go(func() { relay(ctx, client, id, all) })
	}
	closer.Go(func() { relays.Wait(); close(all) })
	return all, func() { cancel(); closer.Wait() }
}

// relay sends what a workflow's job prints to lines, until that job ends or stalls.
func relay(ctx context.Context, client *sdk.Client, id events.JobID, lines chan<- string) {
	ctx, cancel := context.WithCancel(ctx)
	reader, writer := io.Pipe()
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		_, err := client.Output(ctx, id, writer, sdk.OutputOptions{Follow: true})
		writer.CloseWithError(err)
	}()
	for text := bufio.NewReader(reader); ctx.Err() == nil; {
		line, err := text.ReadString('\n')
		if err != nil {
			break
		}
		select {
		case lines <- strings.TrimSuffix(line, "\n"):
		case <-ctx.Done():
		}
		if isStall(line) {
			break
		}
	}
	cancel()
	_ = reader.Close() // It ends the copy, if that is still writing.
	<-copied
}
