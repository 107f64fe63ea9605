package condor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"time"

	xterm "golang.org/x/term"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/transport"
)

// watch is condor_watch_q.
type watch struct {
	*call
	tracking
	display
	exits    []exitRule
	interval time.Duration
}

// exitRule is one -exit.
type exitRule struct {
	quantifier, state string
	status            exitStatus
}

func parseExitRule(text string) (exitRule, error) {
	parts := append(strings.Split(strings.ToLower(text), ","), "0")
	if len(parts) == 3 || len(parts) == 4 {
		status, err := strconv.ParseUint(parts[2], 10, 8)
		if err == nil && slices.Contains([]string{"all", "any", "none"}, parts[0]) && slices.Contains([]string{"active", "done", "idle", "held"}, parts[1]) {
			return exitRule{parts[0], parts[1], exitStatus(status)}, nil
		}
	}
	return exitRule{}, fmt.Errorf("%q is not all, any or none, then active, done, idle or held, then perhaps an exit status, as in any,held,1", text)
}

func (e exitRule) met(t totals) bool {
	n := map[string]int{"active": t.active(), "done": t[completed], "idle": t[idle], "held": t[held]}[e.state]
	return map[string]bool{"all": n == t.all(), "any": n > 0, "none": n == 0}[e.quantifier]
}

func declareWatch(c *call, flags *flagSet) action {
	file, isFile := c.Stdout.(*os.File)
	terminal := isFile && xterm.IsTerminal(int(file.Fd()))
	w := &watch{call: c, interval: 2 * time.Second}
	w.tracking.declare(flags)
	w.display.declare(flags, terminal)
	flags.on("exit", "WHICH,STATE[,STATUS]", "end once all, any or none of the jobs are active, done, idle or held (repeats)", func(operands []string) error {
		rule, err := parseExitRule(operands[0])
		w.exits = append(w.exits, rule)
		return err
	})
	flags.on("int|erval", "SECONDS", "look this often (default 2)", func(operands []string) (err error) {
		if w.interval, err = time.ParseDuration(operands[0] + "s"); err != nil || w.interval < 100*time.Millisecond {
			return fmt.Errorf("%q is not a number of seconds from 0.1 up", operands[0])
		}
		return nil
	})
	return w.run
}

func (w *watch) run(ctx context.Context, words []string) error {
	if len(words) > 0 {
		return fmt.Errorf("%q belongs to no option; name jobs with -clusters, -users, -batches or -files", words[0])
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	defer w.closeLogs()
	err := w.begin(ctx, w.call)
	for err == nil {
		if err = w.look(ctx); err == nil {
			err = errors.Join(w.out.Flush(), transport.Sleep(ctx, w.interval))
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (w *watch) look(ctx context.Context) error {
	clusters, err := w.clusters(ctx, w.call)
	if err != nil {
		return err
	}
	if len(clusters) == 0 && len(w.logs) == 0 {
		w.warnf("WARNING: No jobs found, exiting...")
		return exitStatus(0)
	}
	now := time.Now().Format(time.DateTime)
	sum := w.show(w.call, clusters, now)
	for _, rule := range w.exits {
		if sum.all() > 0 && rule.met(sum) {
			w.sayf("Exiting with code %d because of condition \"%s %s\" at %s", rule.status, rule.quantifier, rule.state, now)
			return rule.status
		}
	}
	return nil
}

// watched is a cluster, or a line of the table.
type watched struct {
	id         events.ClusterID
	batch, log string
	totals
	// first and last are the ends of its jobs that are in the queue.
	first, last events.JobID
}

func (w *watched) include(id events.JobID) {
	if w.first.Cluster == 0 || id.Compare(w.first) < 0 {
		w.first = id
	}
	if id.Compare(w.last) > 0 {
		w.last = id
	}
}
