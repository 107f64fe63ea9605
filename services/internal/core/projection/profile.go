package projection

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

// Profile is all that matching can read of a job. Jobs that differ only in
// attributes which no expression names share one. It never changes.
type Profile struct {
	// Requirements and Rank are nil where the job has none.
	Requirements, Rank *classad.Expr
	// RequireGPUs is nil if any GPU will do, and Limits without concurrency_limits_expr.
	RequireGPUs, Limits *classad.Expr
	// Ad has the attributes that they, or any host's expressions, can reach.
	Ad *classad.Ad

	// gpus is how many GPUs must meet RequireGPUs.
	gpus   int
	key    string
	traits int
}

// hostReads counts, for each job attribute, the classes of slot that name it.
type hostReads struct {
	names   map[classad.Name]int
	dynamic int
	// changed says that hosts read more or less than the profiles were made for.
	changed bool
}

// followReads files the idle jobs again if hosts now read other attributes of
// them. A job's queue then depends on the present hosts alone, and not on those
// of the past, which a snapshot does not have.
func (s *State) followReads() {
	if s.hostReads.changed {
		s.hostReads.changed = false
		s.refile(s.Jobs(events.JobID{}))
	}
}

func (r *hostReads) add(c *Class, n int) {
	if r.names == nil {
		r.names = map[classad.Name]int{}
	}
	for _, name := range c.reads {
		r.changed = r.changed || r.names[name] == 0
		if r.names[name] += n; r.names[name] == 0 {
			delete(r.names, name)
			r.changed = true
		}
	}
	if c.dynamic {
		r.changed = r.changed || r.dynamic == 0 || r.dynamic+n == 0
		r.dynamic += n
	}
}

// reach collects the attributes of a job that some expressions can lead to.
type reach struct {
	job   *JobAd
	seen  map[classad.Name]bool
	found []classad.Name
	all   bool
}

// note keeps a name from being followed from now on.
func (r *reach) note(name classad.Name) {
	if r.seen == nil {
		r.seen = map[classad.Name]bool{}
	}
	r.seen[name] = true
}

func (r *reach) name(name classad.Name) {
	if r.seen[name] {
		return
	}
	r.note(name)
	if _, expr, ok := r.job.Lookup(name); ok {
		r.found = append(r.found, name)
		r.expr(expr)
	}
}

func (r *reach) expr(expr *classad.Expr) {
	if expr == nil {
		return
	}
	for _, ref := range expr.References() {
		if ref.Scope != classad.Target {
			r.name(ref.Name)
		}
	}
	if expr.Dynamic() {
		r.everything()
	}
}

func (r *reach) everything() {
	if !r.all {
		r.all = true
		for _, name := range r.job.Names() {
			r.name(classad.Fold(name))
		}
	}
}

func (r *reach) texts(texts ...events.Expression) {
	for _, text := range texts {
		r.expr(r.job.expressions.Parse(text))
	}
}

func (r *reach) hosts(reads *hostReads) {
	for name := range maps.Keys(reads.names) {
		r.name(name)
	}
	if reads.dynamic > 0 {
		r.everything()
	}
}

// ad returns what was found, or nil.
func (r *reach) ad() *classad.Ad {
	if len(r.found) == 0 {
		return nil
	}
	slices.Sort(r.found)
	ad := new(classad.Ad)
	for _, name := range r.found {
		ad.Set(string(name), r.job.expr(name))
	}
	return ad
}

func (s *State) profileOf(job *JobAd) *Profile {
	spec := job.spec
	r := reach{job: job}
	gpus := gpuRequirement(job)
	r.texts(spec.Requirements, spec.Rank, spec.ConcurrencyLimitsExpr)
	if gpus != "" {
		r.ofGPUs(gpus)
	}
	if job.record.Origin.Total > MaxToldApart {
		r.note(procID)
	}
	r.hosts(&s.hostReads)
	requirements, rank := s.steered(job)
	p := &Profile{Requirements: s.Expressions.Parse(requirements), Rank: s.Expressions.Parse(rank), Ad: r.ad()}
	if p.Requirements != nil || p.Rank != nil || p.Ad != nil {
		sum := sha256.Sum256(fmt.Appendf(nil, "%q%q%s", requirements, rank, p.Ad))
		p.key = string(sum[:16])
	}
	if gpus != "" || spec.ConcurrencyLimitsExpr != "" {
		p.RequireGPUs, p.gpus, p.Limits = s.Expressions.Parse(gpus), spec.RequestGPUs, s.Expressions.Parse(spec.ConcurrencyLimitsExpr)
		sum := sha256.Sum256(fmt.Appendf(nil, "%q%q%d%q", p.key, gpus, p.gpus, spec.ConcurrencyLimitsExpr))
		p.key = string(sum[:16])
	}
	return p
}

func (s *State) internProfile(p *Profile) *Profile {
	if known := s.profiles[p.key]; known != nil {
		return known
	}
	s.profiles[p.key] = p
	return p
}

// MaxToldApart bounds the like jobs of a cluster that may each need a record and
// a queue of their own. Hosts are matched to a larger one without its ProcId.
const MaxToldApart = 10_000

// readsProc reports whether the like jobs of j must be told apart.
func (s *State) readsProc(j *Job, spec *Spec) bool {
	r := reach{job: s.partAd(&j.Record, spec.Get())}
	if j.Origin.Total <= MaxToldApart {
		r.hosts(&s.hostReads)
	}
	return r.seen[procID] || ReadsProc(spec.Get(), s.Expressions)
}

// ReadsProc reports whether the expressions that decide when a job runs can
// read its ProcId, so that each job of its cluster needs a record of its own.
func ReadsProc(spec *events.JobSpec, expressions *Expressions) bool {
	record := &Record{Origin: new(Origin), State: events.Idle}
	r := reach{job: &JobAd{record: record, spec: spec, expressions: expressions}}
	r.texts(spec.Requirements, spec.Rank, spec.PeriodicHold, spec.PeriodicRelease, spec.PeriodicRemove, spec.PeriodicVacate)
	r.texts(spec.ConcurrencyLimitsExpr)
	if spec.RequireGPUs != "" || spec.RequestGPUs > 0 {
		r.ofGPUs(spec.RequireGPUs)
	}
	for _, text := range spec.RequestExpressions() {
		r.texts(*text)
	}
	return r.seen[procID]
}

// AdForHost returns the attributes of a claim's job that its slot's
// expressions can reach, or nil.
func (s *State) AdForHost(c *Claim) map[string]events.Expression {
	class := c.Host.Class
	if c.Slot != nil {
		class = c.Slot.Class
	}
	if len(class.reads) == 0 && !class.dynamic {
		return nil
	}
	var reads hostReads
	reads.add(class, 1)
	r := reach{job: s.claimAd(c)}
	r.hosts(&reads)
	return Texts(r.ad())
}

// Texts returns an ad as it goes on the wire, or nil for an empty one.
func Texts(ad *classad.Ad) map[string]events.Expression {
	if ad.Len() == 0 {
		return nil
	}
	texts := make(map[string]events.Expression, ad.Len())
	for name, expr := range ad.All() {
		texts[name] = events.Expression(expr.String())
	}
	return texts
}
