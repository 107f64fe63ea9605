package cli

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/roost-sched/roost/api"
)

// countsEvery is how often counts are printed where there is no bar to show them.
const countsEvery = 2 * time.Second

// display shows lines of progress and, on a terminal, a bar below them. A
// bar that cannot be drawn is no reason to stop, so its errors are dropped.
type display struct {
	*console
	bar     *progressbar.ProgressBar
	counted time.Time
}

func (d *display) open(total int) {
	d.counted = time.Now()
	if file, ok := d.stdout.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return
	}
	d.bar = progressbar.NewOptions(total,
		progressbar.OptionSetWriter(d.stdout),
		progressbar.OptionSetWidth(20),
		progressbar.OptionShowCount(),
		progressbar.OptionSetPredictTime(false),
		progressbar.OptionSetElapsedTime(false),
		progressbar.OptionShowDescriptionAtLineEnd(),
		progressbar.OptionClearOnFinish(),
	)
}

func (d *display) close() {
	if d.bar != nil {
		_ = d.bar.Clear()
		d.bar = nil
	}
}

func (d *display) tell(line string) {
	if line == "" {
		return
	}
	if d.bar != nil {
		_ = d.bar.Clear()
		defer d.bar.RenderBlank() //nolint:errcheck // See the type.
	}
	d.sayf("%s", line)
}

// update shows new counts. Without a bar they are printed only if the lines leave jobs out.
func (d *display) update(sum api.Cluster, thinned bool) {
	finished := sum.Completed + sum.Removed
	if d.bar != nil {
		d.bar.Describe(tallies(tally{sum.Running, "running"}, tally{sum.Idle, "idle"}, tally{sum.Held, "held"}, tally{sum.Failed, "failed"}))
		_ = d.bar.Set(finished)
	} else if thinned && time.Since(d.counted) >= countsEvery {
		d.counted = time.Now()
		d.sayf("%s  %d of %d finished: %s", d.counted.Format(time.TimeOnly), finished, sum.Total, standing(sum))
	}
}

func (d *display) conclude(sum api.Cluster) {
	d.close()
	never := tallies(tally{sum.Idle, "can never run on this pool"})
	sum.Idle = 0
	text := standing(sum)
	if text != "" && never != "" {
		text += ", "
	}
	d.sayf("%s: %s.", count(sum.Total, "job"), text+never)
}
