package files

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/services/gateway/internal/filestore"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

const (
	// headStart is how long a job's outputs have to be written before those of the
	// next begin. So they keep their order, and a blocked path delays only its own job.
	headStart = time.Second
	// mostPayments bounds those of one submit side that are under way.
	mostPayments = 64
)

// payment is the writing of one debt.
type payment struct {
	debt   *projection.OutputDebt
	agent  events.HostName
	began  time.Time
	cancel context.CancelFunc
}

// listeners are the agents that take their calls from this gateway. It alone pays debts through them, so gateways need not take turns.
type listeners struct {
	mu    sync.Mutex
	count map[events.HostName]int
}

func (l *listeners) add(host events.HostName, n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.count[host] += n; l.count[host] == 0 {
		delete(l.count, host)
	}
}

func (l *listeners) has(host events.HostName) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.count[host] > 0
}

// Listening says that an agent takes its calls from this gateway, until stop is called.
func (s *Service) Listening(host events.HostName) (stop func()) {
	s.listeners.add(host, 1)
	s.debtsChanged()
	return func() { s.listeners.add(host, -1) }
}

func (s *Service) debtsChanged() {
	select {
	case s.debtNews <- struct{}{}:
	default:
	}
}

// PayDebts writes the outputs that are owed, whenever an agent can, until ctx ends.
func (s *Service) PayDebts(ctx context.Context) {
	var paying sync.WaitGroup
	defer paying.Wait()
	underWay, ended := map[events.JobID]*payment{}, make(chan events.JobID)
	for {
		for _, p := range s.duePayments(underWay) {
			var own context.Context
			own, p.cancel = context.WithCancel(ctx)
			underWay[p.debt.Job] = p
			paying.Go(func() {
				defer p.cancel()
				s.persistIn(own, p)
				select {
				case ended <- p.debt.Job:
				case <-ctx.Done():
				}
			})
		}
		var overtake <-chan time.Time
		if len(underWay) > 0 {
			overtake = time.After(headStart)
		}
		select {
		case id := <-ended:
			delete(underWay, id)
		case <-s.debtNews:
		case <-overtake:
		case <-ctx.Done():
			return
		}
	}
}

// duePayments cancels the payments that the state has overtaken, and returns the next one of each submit side.
func (s *Service) duePayments(underWay map[events.JobID]*payment) (due []*payment) {
	s.pool.Replica.View(func(state *projection.State) {
		busy := map[projection.SubmitSide]int{}
		for _, p := range underWay {
			if debt := state.OutputDebt(p.debt.Job); debt == nil || debt.Seq != p.debt.Seq || s.payer(state, debt.SubmitSide) != p.agent {
				p.cancel()
			}
			if busy[p.debt.SubmitSide]++; time.Since(p.began) < headStart {
				busy[p.debt.SubmitSide] = mostPayments
			}
		}
		for side := range state.OwedSides() {
			agent := s.payer(state, side)
			if agent == "" || busy[side] >= mostPayments {
				continue
			}
			for debt := range state.OutputDebtsTo(side) {
				// A job that was matched before an agent came is about to write its outputs anew.
				if j := state.Job(debt.Job); underWay[debt.Job] == nil && (j == nil || j.Attempt == nil || j.Returning()) {
					due = append(due, &payment{debt: debt, agent: agent, began: time.Now()})
					break
				}
			}
		}
	})
	return due
}

// payer returns the agent through which this gateway writes to a submit side, or "".
func (s *Service) payer(state *projection.State, side projection.SubmitSide) events.HostName {
	if h := state.FileAgent(side); h != nil && !h.Absent && s.listeners.has(h.Name) {
		return h.Name
	}
	return ""
}

func (s *Service) persistIn(ctx context.Context, p *payment) {
	for warned := false; ; {
		err := s.pay(ctx, p)
		if err == nil || transport.Sleep(ctx, headStart) != nil {
			return
		}
		if !warned {
			warned = true
			s.logger.Warn("cannot write a job's outputs, and will keep trying", "job", p.debt.Job, "error", err)
		}
	}
}

// pay writes a debt's files and settles it. After an error it is still owed.
func (s *Service) pay(ctx context.Context, p *payment) error {
	debt := p.debt
	// Every node of a debt has its paths.
	record := &projection.Record{Origin: &projection.Origin{Owner: debt.Owner}}
	files, err := s.placeNodes(ctx, new(manifest.Plan), record, debt.Nodes)
	if err == nil {
		files, err = s.unwritten(ctx, record, debt.Nodes, files)
	}
	var delivery hostapi.Delivery
	if err == nil {
		files = slices.DeleteFunc(writable(files), func(file api.OutputFile) bool { return !debt.Nodes[file.Node].Artifacts.Owed })
		delivery, err = s.write(ctx, p.agent, debt.Owner, files)
	}
	if status := problem.Status(err); status == http.StatusNotFound || status == http.StatusBadRequest {
		delivery.Fault, err = hostapi.FaultOf(err), nil
	}
	if err != nil {
		return err
	}
	settled := rules.Outputs{Job: debt.Job, Debt: debt.Seq}
	if fault := delivery.Fault; fault != nil {
		settled.Failure = &events.Hold{Code: events.HoldOutputTransfer, Subcode: int(fault.Errno),
			Reason: "cannot bring back the outputs: " + fault.Reason + "; roost fetch " + debt.Job.String() + " --to DIR gets what the job left"}
		if err := s.keepForGood(ctx, debt); err != nil {
			return err
		}
	} else {
		s.spare(debt.Owner, debt.Nodes)
	}
	_, err = s.writer.Do(ctx, api.Identity(rules.Server()), &rules.Command{Outputs: []rules.Outputs{settled}})
	return err
}

func (s *Service) keepForGood(ctx context.Context, debt *projection.OutputDebt) error {
	for _, node := range debt.Nodes {
		if key := (filestore.Key{Owner: debt.Owner, Digest: node.Artifacts.Outputs}); node.Artifacts.Owed {
			if err := s.store.Keep(ctx, key, filestore.Undelivered); err != nil && !problem.IsNotFound(fileProblem(key, err)) {
				return err
			}
		}
	}
	return nil
}
