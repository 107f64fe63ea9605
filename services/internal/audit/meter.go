package audit

import (
	"cmp"
	"slices"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

// meter adds up what a [Checker] sees. A nil one does nothing.
type meter struct {
	Query
	holders map[account]*holder
	levels  map[events.LimitName]*level

	accounts map[accountPeriod]*api.AccountUsage
	pool     map[limitPeriod]*api.LimitUsage
}

type account struct{ user, group events.UserName }

type accountPeriod struct {
	account
	period time.Time
}

type limitPeriod struct {
	name   events.LimitName
	period time.Time
}

// holder is what an account has held since a time.
type holder struct {
	since      time.Time
	cpus, gpus int
	limits     map[events.LimitName]millionths
}

// level is how much of a limit the pool has used since a time.
type level struct {
	since time.Time
	inUse millionths
	size  *events.Amount
}

func newMeter(q Query) *meter {
	if len(q.By) == 0 {
		q.By = []api.UsageKey{api.ByUser}
	}
	q.Zone = cmp.Or(q.Zone, time.UTC)
	return &meter{
		Query: q, holders: map[account]*holder{}, levels: map[events.LimitName]*level{},
		accounts: map[accountPeriod]*api.AccountUsage{}, pool: map[limitPeriod]*api.LimitUsage{},
	}
}

func (m *meter) accountOf(a *attempt) (key account) {
	if slices.Contains(m.By, api.ByUser) {
		key.user = a.terms.owner
	}
	if slices.Contains(m.By, api.ByGroup) {
		key.group = a.terms.group
	}
	return key
}

func (m *meter) row(key account, period time.Time) *api.AccountUsage {
	at := accountPeriod{key, period}
	if m.accounts[at] == nil {
		m.accounts[at] = &api.AccountUsage{Period: period, User: key.user, Group: key.group, Limits: map[events.LimitName]api.LimitShare{}}
	}
	return m.accounts[at]
}

// rowAt returns the row that counts an instant, or nil if none does.
func (m *meter) rowAt(now time.Time, a *attempt) *api.AccountUsage {
	if m == nil || !m.covers(now) {
		return nil
	}
	period, _ := m.periodOf(now)
	return m.row(m.accountOf(a), period.UTC())
}

func (m *meter) start(now time.Time, a *attempt) {
	if row := m.rowAt(now, a); row != nil {
		wait := events.Seconds(now.Sub(a.job.waitingSince).Seconds())
		row.Starts++
		row.MeanWait += (wait - row.MeanWait) / events.Seconds(row.Starts)
		row.MaxWait = max(row.MaxWait, wait)
	}
}

func (m *meter) complete(now time.Time, a *attempt, exit events.Exit) {
	if row := m.rowAt(now, a); row != nil {
		if row.Completed++; !exit.Succeeded() {
			row.Failed++
		}
	}
}

// run counts a claim in, with a sign of 1, or out, with -1.
func (m *meter) run(now time.Time, cl *claim, sign int) {
	if m != nil {
		h := m.accrue(now, m.accountOf(cl.attempt))
		h.cpus += sign * (cl.resources.CPUs + cl.local)
		h.gpus += sign * cl.resources.GPUs
	}
}

// spend counts the CPU time of a run of a workflow's own job, which holds no core.
func (m *meter) spend(now time.Time, a *attempt, cpu events.Seconds) {
	if row := m.rowAt(now, a); row != nil {
		row.CoreHours += float64(cpu) / time.Hour.Seconds()
	}
}

// holdLimits counts an attempt's limits in or out, after l has.
func (m *meter) holdLimits(now time.Time, a *attempt, sign millionths, l *limits) {
	if m == nil || len(a.limits) == 0 {
		return
	}
	h := m.accrue(now, m.accountOf(a))
	for name, amount := range a.limits {
		if h.limits[name] += sign * exactly(amount); h.limits[name] == 0 {
			delete(h.limits, name)
		}
		m.relevel(now, name, l)
	}
}

// resize notes that the sizes of limits may have changed.
func (m *meter) resize(now time.Time, l *limits) {
	if m != nil {
		for name := range l.inUse {
			m.relevel(now, name, l)
		}
	}
}

// accrue charges an account for what it has held up to now.
func (m *meter) accrue(now time.Time, key account) *holder {
	h := m.holders[key]
	if h == nil {
		h = &holder{limits: map[events.LimitName]millionths{}}
		m.holders[key] = h
	}
	if h.cpus+h.gpus+len(h.limits) > 0 {
		for period, length := range m.split(h.since, now) {
			row := m.row(key, period)
			row.CoreHours += float64(h.cpus) * length.Hours()
			row.GPUHours += float64(h.gpus) * length.Hours()
			for name, amount := range h.limits {
				row.Limits[name] = grown(row.Limits[name], amount, length)
			}
		}
	}
	h.since = now
	return h
}

func (m *meter) relevel(now time.Time, name events.LimitName, l *limits) {
	m.closeLevel(now, name)
	if inUse := l.inUse[name]; inUse > 0 {
		m.levels[name] = &level{since: now, inUse: inUse}
		if size, limited := l.size(name); limited {
			m.levels[name].size = &size
		}
	}
}

func (m *meter) closeLevel(now time.Time, name events.LimitName) {
	old := m.levels[name]
	if old == nil {
		return
	}
	delete(m.levels, name)
	for period, length := range m.split(old.since, now) {
		at := limitPeriod{name, period}
		if m.pool[at] == nil {
			m.pool[at] = &api.LimitUsage{Period: period, Name: name}
		}
		row := m.pool[at]
		row.LimitShare, row.Limit = grown(row.LimitShare, old.inUse, length), old.size
		if old.size != nil && old.inUse >= exactly(*old.size) {
			row.AtLimit += events.Seconds(length.Seconds())
		}
	}
}

func grown(share api.LimitShare, held millionths, length time.Duration) api.LimitShare {
	return api.LimitShare{Hours: share.Hours + float64(held.amount())*length.Hours(), Peak: max(share.Peak, held.amount())}
}

// close charges for what is still held at the end of the report.
func (m *meter) close(end time.Time) {
	for key := range m.holders {
		m.accrue(end, key)
	}
	for name := range m.levels {
		m.closeLevel(end, name)
	}
}
