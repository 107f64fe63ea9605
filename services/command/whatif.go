package command

import (
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"golang.org/x/term"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/events/journal"
	"github.com/roost-sched/roost/internal/table"
	"github.com/roost-sched/roost/services/internal/config"
	"github.com/roost-sched/roost/services/internal/core/sim"
)

// whatIf is roost sim --export.
type whatIf struct {
	export, config string
	hosts          []string
}

func (w *whatIf) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&w.export, "export", "", "replay the pool's history in `FILE`, from roost audit export; - is standard input")
	flags.StringVar(&w.config, "config", "", "with --export, a config `FILE` whose settings take the place of the pool's")
	flags.StringSliceVar(&w.hosts, "add-hosts", nil, "with --export, add N hosts like one of the pool's, as `HOST[=N]` (repeats)")
	for _, own := range []string{"export", "config", "add-hosts"} {
		for _, ofTraces := range []string{"swf", "cpus", "host-cpus", "policy", "no-estimates"} {
			cmd.MarkFlagsMutuallyExclusive(own, ofTraces)
		}
	}
}

func (w *whatIf) run(cmd *cobra.Command, asJSON bool) error {
	change, err := w.change(cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	history, err := w.read(cmd)
	var comparison *sim.Comparison
	if err == nil {
		progress := newProgress(cmd.ErrOrStderr(), "replaying", int64(history.Jobs()))
		comparison, err = history.Replay(cmd.Context(), change, func(finished int) { progress.set(int64(finished)) })
		progress.close()
	}
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", w.export, err)
	case asJSON:
		return json.NewEncoder(cmd.OutOrStdout()).Encode(comparison)
	}
	return printComparison(cmd.OutOrStdout(), comparison)
}

func (w *whatIf) change(errOut io.Writer) (change sim.Change, err error) {
	const maxHosts = 10_000
	change.Hosts = map[events.HostName]int{}
	for _, text := range w.hosts {
		name, number, given := strings.Cut(text, "=")
		n, err := strconv.Atoi(number)
		if !given {
			n, err = 1, nil
		}
		if change.Hosts[events.HostName(name)] += n; err != nil || n < 1 || n > maxHosts {
			return change, fmt.Errorf("--add-hosts %.80q: name a host of the pool and how many more like it, from 1 to %d, as in node07=2", text, maxHosts)
		}
	}
	if w.config == "" {
		return change, nil
	}
	c, err := config.Load(w.config, config.Options{})
	if err != nil {
		return change, err
	}
	overlay, err := c.Overlay()
	if err != nil {
		return change, err
	}
	for _, warning := range c.Warnings() {
		fmt.Fprintln(errOut, "warning:", warning)
	}
	if len(overlay.OfHosts) > 0 {
		fmt.Fprintf(errOut, "warning: hosts are replayed as they were, without %.200s; --add-hosts adds more\n", strings.Join(overlay.OfHosts, ", "))
	}
	if pool, _ := c.Pool(); len(pool.Periodic)+len(pool.Admission.Transforms)+len(pool.Admission.Requirements) > 0 { // Overlay has met any error.
		fmt.Fprintln(errOut, "warning: jobs are replayed as the pool admitted and ran them, without this file's rules for that")
	}
	change.Config = overlay.On
	return change, nil
}

// read checks the export's chain while it takes in what has been checked.
func (w *whatIf) read(cmd *cobra.Command) (*sim.History, error) {
	const batchSize = 256
	in, size := cmd.InOrStdin(), int64(0)
	if w.export != "-" {
		file, err := os.Open(w.export)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil {
			size = info.Size()
		}
		in = file
	}
	progress := newProgress(cmd.ErrOrStderr(), "reading", size)
	defer progress.close()
	var err error
	if in = io.TeeReader(in, progress); strings.HasSuffix(w.export, ".gz") {
		if in, err = gzip.NewReader(in); err != nil {
			return nil, err
		}
	}
	history, batches := sim.NewHistory(), make(chan []*journal.Commit, 4)
	both, ctx := errgroup.WithContext(cmd.Context())
	both.Go(func() error { return takeCommits(history, batches) })
	both.Go(func() error {
		defer close(batches)
		var batch []*journal.Commit
		err := journal.ReadExport(in, func(c *journal.Commit) (err error) {
			if batch = append(batch, c); len(batch) == batchSize {
				err, batch = send(ctx, batches, batch), nil
			}
			return err
		})
		return cmp.Or(err, send(ctx, batches, batch))
	})
	return history, both.Wait()
}

func send(ctx context.Context, batches chan<- []*journal.Commit, batch []*journal.Commit) error {
	select {
	case batches <- batch:
		return ctx.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func takeCommits(history *sim.History, batches <-chan []*journal.Commit) error {
	for batch := range batches {
		for _, c := range batch {
			all, err := c.Events()
			if err == nil {
				err = history.Add(all)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// progress is a bar on a terminal, and elsewhere a line every few seconds. A bar
// that cannot be drawn is no reason to stop.
type progress struct {
	out         io.Writer
	doing       string
	done, total int64
	bar         *progressbar.ProgressBar
	told        time.Time
}

func newProgress(out io.Writer, doing string, total int64) *progress {
	p := &progress{out: out, doing: doing, total: total, told: time.Now()}
	if file, ok := out.(*os.File); ok && total > 0 && term.IsTerminal(int(file.Fd())) {
		p.bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(out), progressbar.OptionSetDescription(doing),
			progressbar.OptionSetWidth(20), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	}
	return p
}

func (p *progress) set(done int64) {
	const every = 5 * time.Second
	switch p.done = done; {
	case p.bar != nil:
		_ = p.bar.Set64(done)
	case time.Since(p.told) < every:
	case p.total > 0:
		p.told = time.Now()
		fmt.Fprintf(p.out, "%s: %d%%\n", p.doing, 100*done/p.total)
	default:
		p.told = time.Now()
		fmt.Fprintf(p.out, "%s: %d MiB\n", p.doing, done>>20)
	}
}

// Write counts bytes that have been read.
func (p *progress) Write(data []byte) (int, error) {
	p.set(p.done + int64(len(data)))
	return len(data), nil
}

func (p *progress) close() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}

func printComparison(out io.Writer, c *sim.Comparison) error {
	const arrow = "%s → %s"
	waits := func(was, is events.Seconds) string { return fmt.Sprintf(arrow, lengthText(was), lengthText(is)) }
	hours := func(was, is float64) string { return fmt.Sprintf(arrow, hoursText(was), hoursText(is)) }
	rows := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(rows, "From %s to %s, as recorded → as replayed.\n\n", c.From.Format(time.DateTime), c.Until.Format(time.DateTime+" MST"))
	fmt.Fprintf(rows, "jobs started\t%d → %d\nmean wait\t%s\nlongest wait\t%s\n", c.Recorded.Jobs, c.Jobs, waits(c.Recorded.MeanWait, c.MeanWait), waits(c.Recorded.MaxWait, c.MaxWait))
	fmt.Fprintf(rows, "mean bounded slowdown\t%.1f → %.1f\nutilization\t%.1f%% → %.1f%%\n",
		c.Recorded.MeanBoundedSlowdown, c.MeanBoundedSlowdown, 100*c.Recorded.Utilization, 100*c.Utilization)
	row := func(u *sim.Compared) (was *sim.Use) {
		was = &u.Recorded
		fmt.Fprintf(rows, "%s\t%d → %d\t%s\t%s\t", table.Clean(u.Name), was.Starts, u.Starts, waits(was.MeanWait, u.MeanWait), waits(was.MaxWait, u.MaxWait))
		return was
	}
	fmt.Fprint(rows, "\nUSER\tSTARTS\tMEAN_WAIT\tMAX_WAIT\tCORE_HOURS\tGPU_HOURS\n")
	for _, u := range c.Users {
		was := row(&u)
		fmt.Fprintf(rows, "%s\t%s\n", hours(was.CoreHours, u.CoreHours), hours(was.GPUHours, u.GPUHours))
	}
	if len(c.Limits) > 0 {
		fmt.Fprint(rows, "\nLIMIT\tSTARTS\tMEAN_WAIT\tMAX_WAIT\tHOURS\tPEAK\n")
	}
	for _, l := range c.Limits {
		was := row(&l)
		fmt.Fprintf(rows, "%s\t%.6g → %.6g\n", hours(was.LimitHours, l.LimitHours), was.Peak, l.Peak)
	}
	if c.Unstarted > 0 {
		fmt.Fprintf(rows, "\n%d of the jobs that ran never start in the replay, and its waits leave them out.\n", c.Unstarted)
	}
	return rows.Flush()
}
