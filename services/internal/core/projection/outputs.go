package projection

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/google/btree"

	"github.com/roost-sched/roost/events"
)

// OutputPaths is where a node's outputs go, as its spec said when it ran.
type OutputPaths struct {
	Dir         string            `json:"dir,omitempty"`
	Output      string            `json:"output,omitempty"`
	Error       string            `json:"error,omitempty"`
	Files       []string          `json:"files,omitempty"`
	Remaps      map[string]string `json:"remaps,omitempty"`
	NoFiles     bool              `json:"no_files,omitempty"`
	Relative    bool              `json:"relative,omitempty"`
	Destination string            `json:"destination,omitempty"`
}

// Spec returns a spec that has just these paths.
func (p *OutputPaths) Spec() *events.JobSpec {
	return &events.JobSpec{
		InitialDir: p.Dir, Output: p.Output, Error: p.Error, TransferOutputFiles: p.Files, TransferOutputRemaps: p.Remaps,
		NoOutputFiles: p.NoFiles, PreserveRelativePaths: p.Relative, OutputDestination: p.Destination,
	}
}

// OutputDebt says that outputs of a job's last attempt are in the pool, and still
// to be written on the submitter's side. It may outlast the job, and never changes.
type OutputDebt struct {
	Job events.JobID `json:"job"`
	// Seq is the event that made it.
	Seq events.Seq `json:"seq"`
	SubmitSide
	Nodes []Place `json:"nodes"`
}

// outputDebts has each debt by its job, and among those of its submit side, oldest first.
type outputDebts struct {
	byJob  *btree.BTreeG[*OutputDebt]
	bySide map[SubmitSide]*btree.BTreeG[*OutputDebt]
	counts map[events.UserName]int
}

func newOutputDebts() outputDebts {
	const degree = 16
	return outputDebts{
		btree.NewG(degree, func(a, b *OutputDebt) bool { return a.Job.Compare(b.Job) < 0 }),
		map[SubmitSide]*btree.BTreeG[*OutputDebt]{},
		map[events.UserName]int{},
	}
}

func (d *outputDebts) add(debt *OutputDebt) {
	const degree = 4
	if d.bySide[debt.SubmitSide] == nil {
		d.bySide[debt.SubmitSide] = btree.NewG(degree, func(a, b *OutputDebt) bool { return cmp.Or(cmp.Compare(a.Seq, b.Seq), a.Job.Compare(b.Job)) < 0 })
	}
	d.bySide[debt.SubmitSide].ReplaceOrInsert(debt)
	if _, had := d.byJob.ReplaceOrInsert(debt); !had {
		d.counts[debt.Owner]++
	}
}

func (d *outputDebts) remove(debt *OutputDebt) {
	d.byJob.Delete(debt)
	if d.counts[debt.Owner]--; d.counts[debt.Owner] == 0 {
		delete(d.counts, debt.Owner)
	}
	if d.bySide[debt.SubmitSide].Delete(debt); d.bySide[debt.SubmitSide].Len() == 0 {
		delete(d.bySide, debt.SubmitSide)
	}
}

// OutputDebt returns what a job is owed, or nil.
func (s *State) OutputDebt(id events.JobID) *OutputDebt {
	if s.outputDebts.byJob.Len() == 0 {
		return nil
	}
	debt, _ := s.outputDebts.byJob.Get(&OutputDebt{Job: id})
	return debt
}

// OutputDebts yields the debts in order of job, from one on.
func (s *State) OutputDebts(from events.JobID) iter.Seq[*OutputDebt] {
	return func(yield func(*OutputDebt) bool) {
		s.outputDebts.byJob.AscendGreaterOrEqual(&OutputDebt{Job: from}, yield)
	}
}

// FirstOutputDebt returns that of the first job of a target that has one, or nil.
func (s *State) FirstOutputDebt(target events.Target) *OutputDebt {
	if !target.Whole || s.outputDebts.byJob.Len() == 0 {
		return s.OutputDebt(target.JobID())
	}
	for debt := range s.OutputDebts(target.JobID()) {
		return when(debt.Job.Cluster == target.Cluster, debt)
	}
	return nil
}

// OwedTooMuch returns the number of an owner's jobs whose outputs are owed, and whether
// that keeps the others from starting. Each is in memory, even after its job has finished.
func (s *State) OwedTooMuch(owner events.UserName) (jobs int, tooMuch bool) {
	jobs = s.outputDebts.counts[owner]
	return jobs, jobs >= mostOwed(&s.Config)
}

func mostOwed(config *events.PoolConfig) int { return cmp.Or(config.FileOwedJobs, 100_000) }

// followMostOwed follows a change of that bound.
func (s *State) followMostOwed(old *events.PoolConfig) {
	for _, owner := range slices.Sorted(maps.Keys(s.outputDebts.counts)) {
		if jobs, tooMuch := s.OwedTooMuch(owner); tooMuch != (jobs >= mostOwed(old)) {
			s.refileOwner(owner)
		}
	}
}

// changeDebts makes or ends a debt.
func (s *State) changeDebts(change func(*OutputDebt), debt *OutputDebt) {
	_, waited := s.OwedTooMuch(debt.Owner)
	change(debt)
	if _, waits := s.OwedTooMuch(debt.Owner); waits != waited {
		s.refileOwner(debt.Owner)
	}
	s.debtsChanged()
}

// OwedSides yields the submit sides that are owed outputs, in no order.
func (s *State) OwedSides() iter.Seq[SubmitSide] { return maps.Keys(s.outputDebts.bySide) }

// OutputDebtsTo yields the debts of one of those, oldest first.
func (s *State) OutputDebtsTo(side SubmitSide) iter.Seq[*OutputDebt] {
	return func(yield func(*OutputDebt) bool) { s.outputDebts.bySide[side].Ascend(yield) }
}

// Returning reports whether the job's processes are gone, and its attempt waits for nothing but its outputs.
func (j *Job) Returning() bool { return j.Attempt != nil && j.Attempt.Live == 0 }

// AwaitsOutputs reports whether a job may neither complete nor run again yet. It
// does not wait where the pool knows no agent that could write its outputs.
func (s *State) AwaitsOutputs(j *Job) bool {
	if j.Attempt != nil && j.Attempt.Unsent() != nil {
		return true
	}
	debt := s.OutputDebt(j.ID)
	return debt != nil && s.FileAgent(debt.SubmitSide) != nil
}

// keepPaths remembers where the outputs of a claim's run go, unless they are there and no other node's depend on them.
func (s *State) keepPaths(c *Claim, node *Node) {
	if left := node.Artifacts; !left.Unsent && (left.Outputs == "" || left.Delivered && len(c.Job.Attempt.Nodes) == 1) {
		return
	}
	spec, _ := s.SpecToRun(c) // It did expand, or the claim would not be active.
	node.Paths = &OutputPaths{
		spec.InitialDir, spec.Output, spec.Error, spec.TransferOutputFiles, spec.TransferOutputRemaps, spec.NoOutputFiles, spec.PreserveRelativePaths,
		spec.OutputDestination,
	}
}

// oweOutputs records the debt of an attempt whose nodes have sent all that they will.
func (s *State) oweOutputs(j *Job) {
	if nodes := j.Past.Nodes; slices.ContainsFunc(nodes, func(p Place) bool { return p.Artifacts.Owed }) {
		s.changeDebts(s.outputDebts.add, &OutputDebt{Job: j.ID, Seq: s.Seq, SubmitSide: s.SubmitSide(&j.Record, nodes[0].Host), Nodes: nodes})
	}
}

// supersedeOutputs drops the debt of an earlier attempt, which nobody could write.
func (s *State) supersedeOutputs(j *Job) {
	if debt := s.OutputDebt(j.ID); debt != nil {
		s.changeDebts(s.outputDebts.remove, debt)
	}
}

func (s *State) debtsChanged() {
	if s.Effects != nil {
		s.Effects.OutputDebts = true
	}
}

// Settled returns the places with their owed outputs delivered, or given up.
func Settled(nodes []Place, delivered bool) []Place {
	nodes = slices.Clone(nodes)
	for i := range nodes {
		if left := &nodes[i].Artifacts; left.Owed {
			left.Owed, left.Delivered = false, delivered
		}
	}
	return nodes
}

// settleOutputs ends a debt, and lets what waited for it go on.
func (s *State) settleOutputs(id events.JobID, delivered bool) error {
	debt := s.OutputDebt(id)
	if debt == nil {
		return fmt.Errorf("job %s is owed no outputs", id)
	}
	s.changeDebts(s.outputDebts.remove, debt)
	nodes := Settled(debt.Nodes, delivered)
	j := s.Job(id)
	if j == nil {
		if s.Effects != nil {
			s.Effects.Settled = append(s.Effects.Settled, OutputDebt{Job: id, Nodes: nodes})
		}
		s.resolveWritten(id, delivered)
		return nil
	}
	if j.revise().Nodes = nodes; j.Returning() {
		for i := range nodes {
			j.Attempt.Nodes[i].Place = nodes[i]
		}
	}
	s.refile(slices.Values([]*Job{j}))
	return nil
}

// followFileAgents follows a change of the hosts that may write outputs.
func (s *State) followFileAgents() {
	var owed []*Job
	for debt := range s.OutputDebts(events.JobID{}) {
		if j := s.Job(debt.Job); j != nil && j.State == events.Idle && j.Attempt == nil {
			s.unreserve(j.Range())
			owed = append(owed, j)
		}
	}
	s.refile(slices.Values(owed))
}
