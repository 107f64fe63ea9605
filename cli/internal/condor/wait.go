package condor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/joblog"
)

// wait is condor_wait. It reads the log and nothing else.
type wait struct {
	*call
	path string
	// only is zero for every job.
	only                    events.Target
	seconds, num            int
	status, echo, allEvents bool

	open  map[events.JobID]bool
	ended int
}

// waitPause is how often the log is looked at. A network filesystem tells of no change.
const waitPause = 50 * time.Millisecond

func declareWait(c *call, flags *flagSet) action {
	w := &wait{call: c, seconds: -1, open: map[events.JobID]bool{}}
	flags.count("w|ait", "give up after N seconds", &w.seconds)
	flags.count("n|um", "wait for only N jobs to end", &w.num)
	flags.toggle("s|tatus", "tell of jobs' starts and ends", &w.status)
	flags.toggle("e|cho", "print the jobs' events", &w.echo)
	flags.toggle("all|events", "read on to the end of the log, or of -wait", &w.allEvents)
	flags.text("log", "FILE", "the log", &w.path)
	return w.run
}

func (w *wait) run(ctx context.Context, words []string) (err error) {
	if w.path == "" && len(words) > 0 {
		w.path, words = words[0], words[1:]
	}
	if w.path == "" || len(words) > 1 {
		return errors.New("give a log file, and at most one cluster or job")
	}
	if len(words) == 1 {
		if w.only, err = events.ParseTarget(words[0]); err != nil {
			return err
		}
	}
	file, err := os.Open(w.path)
	if err != nil {
		w.warnf("Couldn't open %s: %v", w.path, errors.Unwrap(err))
		return errReported
	}
	defer file.Close()
	return w.follow(ctx, joblog.NewReader(file))
}

func (w *wait) follow(ctx context.Context, log *joblog.Reader) error {
	deadline := w.now.Add(time.Duration(w.seconds) * time.Second)
	for {
		entry, err := log.Next()
		switch {
		case err == nil:
			if w.note(&entry); w.num > 0 && w.ended >= w.num {
				w.sayf("Specifed number of jobs (%d) done.", w.num) //nolint:misspell // HTCondor's spelling, which scripts match.
				return nil
			}
			continue
		case !errors.Is(err, io.EOF):
			return fmt.Errorf("%s: %w", w.path, err)
		case w.allEvents && w.seconds <= 0:
			return nil
		case len(w.open) == 0 && w.num == 0 && !w.allEvents:
			w.sayf("All jobs done.")
			return nil
		case w.seconds >= 0 && !time.Now().Before(deadline):
			w.sayf("Time expired.")
			return errReported
		}
		if err := errors.Join(w.out.Flush(), ctx.Err()); err != nil {
			return err
		}
		time.Sleep(waitPause)
	}
}

func (w *wait) note(entry *joblog.Found) {
	if w.only.Cluster != 0 && !w.only.Includes(entry.Job) {
		return
	}
	if w.echo {
		for _, line := range entry.Lines() {
			fmt.Fprintln(w.out, line)
		}
	}
	news := map[api.JobLogCode]string{
		api.LogSubmit: "submitted", api.LogExecute: "executing", api.LogTerminated: "completed", api.LogAborted: "aborted",
	}
	if w.status && news[entry.Code] != "" {
		w.sayf("%s.0 %s", entry.Job, news[entry.Code])
	}
	switch entry.Code {
	case api.LogSubmit:
		w.open[entry.Job] = true
	case api.LogTerminated, api.LogAborted:
		delete(w.open, entry.Job)
		w.ended++
	default:
	}
}
