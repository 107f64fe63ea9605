package projection

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

// figures is how an ad gives, and has given, what a running job consumes.
type figures struct {
	// read has each attribute that a live figure went into, with its value.
	read []string
	// missed says that a figure was asked for which the job's hosts have not sent.
	missed bool
	// vast gives such a figure as very large, in place of undefined.
	vast bool
}

// usageAttributes are undefined where nothing was measured, and never zero for that.
func usageAttributes() []attribute {
	seconds := func(s events.Seconds) classad.Value { return classad.Real(math.Round(float64(s)*1e3) / 1e3) }
	size := func(n int64) classad.Value { return when(n > 0, classad.Int(n)) }
	resident := func(u *used) classad.Value { return size(int64(u.PeakMemory) << 10) }
	cpu := func(name string, get func(*used) events.Seconds) attribute {
		return figure(name, func(u *used) classad.Value { return when(u.timed, seconds(get(u))) })
	}
	bytes := func(name string, get func(events.Usage) int64) attribute {
		return value(name, func(ad *JobAd) classad.Value { return classad.Real(float64(get(ad.record.History().Usage))) })
	}
	return []attribute{
		cpu("RemoteUserCpu", func(u *used) events.Seconds { return u.UserCPU }),
		cpu("RemoteSysCpu", func(u *used) events.Seconds { return u.SystemCPU }),
		figure("CumulativeRemoteUserCpu", func(u *used) classad.Value { return seconds(u.earlier.UserCPU + u.UserCPU) }),
		figure("CumulativeRemoteSysCpu", func(u *used) classad.Value { return seconds(u.earlier.SystemCPU + u.SystemCPU) }),
		figure("CpusUsage", func(u *used) classad.Value {
			return when(u.timed && u.wall > 0, seconds((u.UserCPU+u.SystemCPU)/u.wall))
		}),
		figure("MemoryUsage", func(u *used) classad.Value { return size(int64(u.PeakMemory)) }),
		figure("ResidentSetSize", resident),
		figure("ImageSize", resident),
		figure("DiskUsage", func(u *used) classad.Value { return size(int64(u.PeakDisk)) }),
		bytes("BytesSent", func(u events.Usage) int64 { return u.BytesSent }),
		bytes("BytesRecvd", func(u events.Usage) int64 { return u.BytesReceived }),
	}
}

// used is the current or last attempt's usage. Between attempts, the peaks are those of all.
type used struct {
	events.Usage
	// wall is the time in which it was consumed, less suspensions.
	wall    events.Seconds
	earlier Spent
	// timed is false for an attempt that left no figures, as when its host was lost.
	timed bool
}

func figure(name string, get func(*used) classad.Value) attribute {
	return value(name, func(ad *JobAd) classad.Value {
		past, last := ad.record.History(), ad.record.lastSpent()
		u := used{Usage: past.Usage, wall: last.Wall - last.Suspended, earlier: ad.record.Setbacks().Earlier, timed: true}
		var result classad.Value
		switch {
		case past.Live != nil:
			u.Usage, u.wall = past.Live.Usage, events.Seconds(past.Live.At.Sub(past.StartedAt).Seconds())-last.Suspended
			result = get(&u)
		case !ad.underWay():
			u.UserCPU, u.SystemCPU = last.UserCPU, last.SystemCPU
			u.timed = past.Starts == 0 || past.Exit != nil || last.UserCPU+last.SystemCPU > 0
			return get(&u)
		}
		if result.Kind() == classad.KindUndefined {
			ad.figures.missed = true
			return when(ad.figures.vast, classad.Int(events.MaxAmount))
		}
		if ad.figures.read != nil {
			ad.figures.read = append(ad.figures.read, fmt.Sprintf("%s = %s", name, result))
		}
		return result
	})
}

// Evidence is the live figures on which a decision rests.
type Evidence struct {
	// Usage is nil where it rests on none.
	Usage *events.Usage
	// Text names those that were read, as " (MemoryUsage = 58)", or is empty.
	Text string
}

// Decides reports whether a policy expression is true, and safely so.
//
// Live figures are seconds old, so it must also have been true when they were
// measured. And it must not be true only for taking a missing figure as small.
func (ad *JobAd) Decides(text events.Expression) (Evidence, bool) {
	ad.figures = figures{}
	if !ad.Eval(text).IsTrue() {
		return Evidence{}, false
	}
	again := *ad
	again.figures = figures{read: []string{}, vast: true}
	if !again.Eval(text).IsTrue() {
		return Evidence{}, false
	}
	if len(again.figures.read) == 0 {
		return Evidence{}, true
	}
	live, read := ad.record.Past.Live, slices.Compact(slices.Sorted(slices.Values(again.figures.read)))
	if live.At.Before(ad.now) {
		again.now = live.At
	}
	return Evidence{new(live.Usage), " (" + strings.Join(read, ", ") + ")"}, again.Eval(text).IsTrue()
}
