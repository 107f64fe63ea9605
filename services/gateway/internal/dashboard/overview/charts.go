package overview

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
)

const (
	columns     = 240
	shownOwners = 10
	// Users can name limits at will, so only so many are recorded.
	recordedLimits = 100
	// unlimited is the size of a limit that has none.
	unlimited = -1
)

// Charts has a value of each series for each of some equal parts of a window.
type Charts struct {
	Window
	Capacity []float64     `json:"capacity" doc:"The most CPUs that the pool had."`
	Waiting  []float64     `json:"waiting" doc:"The most idle jobs."`
	Shares   []ShareSeries `json:"shares" doc:"The largest first. One without an owner adds up the rest."`
	Limits   []LimitSeries `json:"limits"`
}

// ShareSeries is the mean of the CPUs that an owner's jobs held.
type ShareSeries struct {
	Owner events.UserName `json:"owner,omitempty"`
	CPUs  []float64       `json:"cpus"`
	Mean  float64         `json:"mean" doc:"Over the whole window."`
}

// LimitSeries is the peak use of a limit.
type LimitSeries struct {
	Name  events.LimitName `json:"name"`
	InUse []float64        `json:"in_use"`
	Size  []float64        `json:"size" doc:"-1 where it was unlimited."`
}

type limitRecord struct{ inUse, size steps }

// sample notes the figures after a commit.
func (r *Recording) sample() {
	now := r.state.Time
	r.waiting.set(now, float64(r.state.Counts().Idle))
	for _, name := range r.state.LimitNames() {
		if r.limits[name] == nil && len(r.limits) < recordedLimits {
			r.limits[name] = &limitRecord{size: steps{{value: unlimited}}}
		}
	}
	for name, limit := range r.limits {
		limit.inUse.set(now, float64(r.state.LimitInUse(name).Amount()))
		if size, limited := r.state.LimitSize(name); limited {
			limit.size.set(now, float64(size.Amount()))
		} else {
			limit.size.set(now, unlimited)
		}
	}
}

// Charts shows share, waiting jobs and limits over a window.
func (r *Recording) Charts(w Window) Charts {
	charts := Charts{Window: w, Capacity: r.capacity.peaks(w), Waiting: r.waiting.peaks(w), Shares: r.shares(w), Limits: []LimitSeries{}}
	for _, name := range slices.Sorted(maps.Keys(r.limits)) {
		series := LimitSeries{name, r.limits[name].inUse.peaks(w), r.limits[name].size.peaks(w)}
		if slices.Max(series.InUse) > 0 || slices.Max(series.Size) != unlimited {
			charts.Limits = append(charts.Limits, series)
		}
	}
	return charts
}

func (r *Recording) shares(w Window) []ShareSeries {
	// Sums of whole numbers do not depend on the order of the map.
	const ticks = 1000
	perSecond := columns * ticks / w.seconds()
	used := map[events.UserName]*[columns]int{}
	for _, host := range r.hosts {
		for _, s := range host.spans {
			start, end, inside := w.clip(s)
			if !inside || s.Kind != Run {
				continue
			}
			if used[s.Owner] == nil {
				used[s.Owner] = new([columns]int)
			}
			first, last, sums := int(start*perSecond+0.5), int(end*perSecond+0.5), used[s.Owner]
			for column := first / ticks; column*ticks < last; column++ {
				sums[column] += s.CPUs * (min(last, (column+1)*ticks) - max(first, column*ticks))
			}
		}
	}
	shares := []ShareSeries{}
	for owner, sums := range used {
		share, total := ShareSeries{Owner: owner}, 0
		for _, sum := range sums {
			share.CPUs, total = append(share.CPUs, float64(sum)/ticks), total+sum
		}
		share.Mean = float64(total) / (columns * ticks)
		shares = append(shares, share)
	}
	return largest(shares)
}

// largest sorts shares, and folds the small ones into one.
func largest(shares []ShareSeries) []ShareSeries {
	slices.SortFunc(shares, func(a, b ShareSeries) int { return cmp.Or(cmp.Compare(b.Mean, a.Mean), cmp.Compare(a.Owner, b.Owner)) })
	if len(shares) <= shownOwners+1 {
		return shares
	}
	rest := &shares[shownOwners]
	rest.Owner = ""
	for _, share := range shares[shownOwners+1:] {
		rest.Mean += share.Mean
		for i, cpus := range share.CPUs {
			rest.CPUs[i] += cpus
		}
	}
	return shares[:shownOwners+1]
}

// steps is a figure that changes at some times, and is 0 before the first.
type steps []step

type step struct {
	at    time.Time
	value float64
}

func (s *steps) last() float64 {
	if len(*s) == 0 {
		return 0
	}
	return (*s)[len(*s)-1].value
}

func (s *steps) set(at time.Time, value float64) {
	if value != s.last() {
		*s = append(*s, step{at, value})
	}
}

// peaks returns the highest value of each column, so that no spike is lost.
func (s *steps) peaks(w Window) []float64 {
	peaks, rest, value := make([]float64, columns), *s, 0.0
	for ; len(rest) > 0 && !rest[0].at.After(w.From); rest = rest[1:] {
		value = rest[0].value
	}
	for i := range peaks {
		end := w.To.Add(-w.To.Sub(w.From) / columns * time.Duration(columns-1-i))
		for peaks[i] = value; len(rest) > 0 && !rest[0].at.After(end); rest = rest[1:] {
			value = rest[0].value
			peaks[i] = max(peaks[i], value)
		}
	}
	return peaks
}
