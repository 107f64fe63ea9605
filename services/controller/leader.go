package controller

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/policy"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/log/bus"
	"github.com/roost-sched/roost/services/internal/log/store"
)

const (
	// maxWaiting is how many commands may wait for the next commit before
	// submissions are turned away.
	maxWaiting = 2048
	// maxIntake is how many requests are taken before the matchmaker has its turn.
	maxIntake = 1024
	// stopPatience is how long the commit in flight has when the server stops.
	stopPatience = 2 * time.Second
)

var errDeposed = errors.New("its lease has lapsed")

// leader is one term of office. One goroutine owns all of it but the inbox.
type leader struct {
	config    *Config
	term      *store.Term
	committer *committer
	tx        rules.Tx
	inbox     inbox

	matchmaker *policy.Matchmaker
	leases     leases
	reviews    reviews
	disk       disk
	panics     *panics

	// waiting holds the answers for the next commit.
	waiting  []answer
	inFlight bool
}

func newLeader(config *Config, term *store.Term, state *projection.State, c *committer, p *panics) *leader {
	now := time.Now()
	return &leader{
		config: config, term: term, committer: c, panics: p, tx: rules.Tx{State: state, Meter: config.Figures.Usage}, inbox: inbox{ready: make(chan struct{}, 1)},
		matchmaker: policy.NewMatchmaker(now), leases: newLeases(now, state),
	}
}

func (l *leader) run(ctx context.Context) error {
	l.tx.SetTime(time.Now())
	l.tx.Elect(l.config.Name)
	if _, err := l.tx.Do(&rules.Command{By: rules.Server(), Configure: new(l.config.Pool())}); err != nil {
		return err
	}
	l.leases.lengthen(l.tx.State.Config.JobLease.Duration())
	unsubscribe, err := l.config.Bus.Serve(l.inbox.put)
	if err != nil {
		return err
	}
	storing, abandon := context.WithCancel(context.WithoutCancel(ctx))
	batches, stored := make(chan *batch, 1), make(chan error, 1)
	var committing sync.WaitGroup
	committing.Go(func() { l.committer.run(storing, batches, stored) })

	err = l.loop(ctx, batches, stored)

	unsubscribe()
	close(batches)
	l.dismiss(err)
	timer := time.AfterFunc(stopPatience, abandon)
	if ctx.Err() == nil && !errors.Is(err, errPanic) {
		abandon()
	}
	committing.Wait()
	timer.Stop()
	abandon()
	return err
}

func (l *leader) loop(ctx context.Context, batches chan<- *batch, stored <-chan error) error {
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	for {
		select {
		case <-l.inbox.ready:
		case err := <-stored:
			if l.inFlight = false; err != nil {
				return err
			}
		case <-alarm.C:
		case <-l.term.Done():
			return errDeposed
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := l.handleAll(); err != nil {
			return err
		}
		if l.inFlight {
			continue
		}
		wake, err := l.decideSafely()
		if err != nil {
			return err
		}
		alarm.Reset(time.Until(wake))
		l.flush(batches)
	}
}

// decide does what time and the last commands call for, and returns when it
// must be called again though nothing happens.
func (l *leader) decide() time.Time {
	now := time.Now()
	l.tx.SetTime(now)
	if !l.mayStartJobs(now) {
		l.leases.check(&l.tx, now)
		return now.Add(roomPause)
	}
	wake, overdue, review := l.leases.check(&l.tx, now), l.tx.HoldOverdue(), l.reviews.run(&l.tx, now)
	due := l.tx.Advance()
	again, err := l.matchmaker.Run(&l.tx, now)
	if err != nil {
		l.config.Logger.Error("no job was started", "error", err)
	}
	for _, at := range []time.Time{overdue, review, due, again, l.matchmaker.Deadline(l.tx.State)} {
		if !at.IsZero() && at.Before(wake) {
			wake = at
		}
	}
	return wake
}

func (l *leader) flush(batches chan<- *batch) {
	b := batch{events: l.tx.Take(), answers: l.waiting}
	l.waiting = nil
	if len(b.events) == 0 {
		b.confirm()
		return
	}
	l.inFlight = true
	b.shared, l.tx.State.Shared = l.tx.State.Shared, projection.Shared{}
	batches <- &b
}

func (l *leader) handle(m message) {
	// A deposed leader that wakes from a pause must not speak for the new one.
	if !l.term.Valid() {
		return
	}
	now := time.Now()
	l.tx.SetTime(now)
	switch request := m.request; {
	case !l.hasRoomFor(request):
		m.reply(bus.Reply{Refusal: bus.NoRoom()})
	case request.Command != nil:
		l.command(request.Command, m.reply, now)
	case request.Host != "":
		err := l.tx.Heard(request.Host, request.Session)
		if err == nil {
			l.leases.renew(l.tx.State, request.Host, now)
		}
		m.reply(replyOf(rules.Result{}, err))
	case request.Dedicated:
		l.matchmaker.HeardDedicated(now)
		m.reply(bus.Reply{})
	default:
		// A ping waits for the commit in flight, which shows that the log takes writes.
		l.waiting = append(l.waiting, answer{send: m.reply})
	}
}

func (l *leader) command(c *rules.Command, send func(bus.Reply), now time.Time) {
	if refusal := l.admit(c, now); refusal != nil {
		send(bus.Reply{Refusal: refusal})
		return
	}
	var replaced events.AgentID
	if c.Join != nil && l.tx.State.Host(c.Join.Host) != nil {
		replaced = l.tx.State.Host(c.Join.Host).Agent
	}
	result, err := l.config.do(&l.tx, c)
	if c.Join != nil && err == nil {
		if replaced != "" && replaced != c.Join.Agent {
			l.leases.replace(c.Join.Host)
		}
		l.leases.renew(l.tx.State, c.Join.Host, now)
	}
	if c.Configure != nil {
		l.leases.lengthen(l.tx.State.Config.JobLease.Duration())
	}
	// A refusal may rest on events that are not yet durable, so it waits too.
	l.waiting = append(l.waiting, answer{replyOf(result, err), send})
}

// admit turns a command away while the pool cannot take it. What agents report
// is let in for as long as can be, since it frees resources.
func (l *leader) admit(c *rules.Command, now time.Time) *rules.Error {
	switch {
	case len(l.waiting) >= 4*maxWaiting || len(l.waiting) >= maxWaiting && c.Submit != nil:
		return &rules.Error{Kind: rules.Busy, Message: "the pool has more requests than it can store; try again shortly"}
	case l.panics.caused(c, now):
		return failed()
	}
	return nil
}

// dismiss answers those whose commands will never be stored.
func (l *leader) dismiss(cause error) {
	refusal := &rules.Error{Kind: rules.Unavailable, Message: "the controller stopped leading; try again"}
	if errors.Is(cause, store.ErrFull) {
		refusal = bus.NoRoom()
	}
	for _, m := range l.inbox.close() {
		l.waiting = append(l.waiting, answer{send: m.reply})
	}
	(&batch{answers: l.waiting}).refuse(refusal)
}

func replyOf(result rules.Result, err error) bus.Reply {
	refusal, _ := errors.AsType[*rules.Error](err)
	return bus.Reply{Result: result, Refusal: refusal}
}
