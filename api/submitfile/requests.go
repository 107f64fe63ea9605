package submitfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

// request is an amount, or an expression that the pool evaluates for each attempt.
type request struct {
	amount int64
	expr   events.Expression
}

func (j *job) applyRequests() error {
	j.requestsReadAttributes = false
	s := &j.spec
	scope := &requestScope{job: j, requests: map[classad.Name]int64{}}
	cpus, cpusErr := scope.request("request_cpus", j.value("request_cpus"), counted)
	if cpus.expr == "" {
		scope.requests["requestcpus"] = max(cpus.amount, 1)
	}
	gpus, gpusErr := scope.request("request_gpus", j.value("request_gpus"), counted)
	if gpus.expr == "" && gpus.amount > 0 {
		scope.requests["requestgpus"] = gpus.amount
	}
	first, larger := cutLargerRequests(j.value("request_memory"))
	memory, memoryErr := scope.request("request_memory", first, megabyte)
	disk, diskErr := scope.request("request_disk", j.value("request_disk"), kilobyte)
	if err := cmp.Or(cpusErr, gpusErr, memoryErr, diskErr); err != nil {
		return err
	}
	s.RequestCPUs, s.RequestCPUsExpr = int(cpus.amount), cpus.expr
	s.RequestGPUs, s.RequestGPUsExpr = int(gpus.amount), gpus.expr
	s.RequestMemory, s.RequestMemoryExpr = events.Megabytes(memory.amount), memory.expr
	s.RequestDisk, s.RequestDiskExpr = events.Kilobytes(disk.amount), disk.expr
	return j.applyMemoryRetries(larger)
}

// requestScope is what is known of a job when it is submitted. It notes when an
// expression asks for anything else.
type requestScope struct {
	job      *job
	requests map[classad.Name]int64
	// later says that an attribute will be set or changed by the pool, and
	// unknown names one that nothing is known to set.
	later   bool
	unknown classad.Name
}

func (s *requestScope) request(name, text string, base unit) (request, error) {
	if text == "" || strings.EqualFold(text, "undefined") {
		return request{}, nil
	}
	if amount, ok, err := parseQuantity(text, base); ok {
		return request{amount: amount}, s.job.fault(name, err)
	}
	r, err := s.evaluate(name, text, base)
	return r, s.job.fault(name, err)
}

func (s *requestScope) evaluate(name, text string, base unit) (request, error) {
	expr, err := parseOld(text)
	if err != nil {
		return request{}, err
	}
	s.job.requestsReadAttributes = true
	s.job.steps += len(text) / bytesParsedPerStep
	_, constant := expr.Constant()
	random := !constant && len(expr.References()) == 0
	s.later, s.unknown = random || strings.Contains(text, clusterMacro), ""
	env := classad.Env{My: s}
	value := expr.Eval(&env)
	number, isNumber := finiteNumber(value)
	readsHost := slices.ContainsFunc(expr.References(), func(r classad.Reference) bool { return r.Scope == classad.Target })
	switch {
	case readsHost && !isNumber:
		return request{}, errors.New("a request cannot depend on the host; it may read only the job's own attributes")
	case readsHost:
		s.job.warn(name, "a request reads only the job's own attributes, so those of TARGET are undefined")
	case s.unknown != "" && !isNumber:
		s.job.warn(name, fmt.Sprintf("this is not a number until the job has an attribute %s", s.unknown))
	}
	if s.later || s.unknown != "" || env.ClockRead {
		checked, err := parseExpression(text)
		return request{expr: checked}, err
	}
	if !isNumber {
		return request{}, fmt.Errorf("must be a number, and is %s", value.Kind())
	}
	amount, err := roundUp(number, base)
	return request{amount: amount}, err
}

// Lookup implements [classad.Scope].
func (s *requestScope) Lookup(name classad.Name) (classad.Value, *classad.Expr, bool) {
	if amount, ok := s.requests[name]; ok {
		return classad.Int(amount), nil, true
	}
	text, own := s.job.attributes.get(s.job.attributeNames[string(name)])
	switch {
	// A file may give one of the pool's attributes its first value, as in +MemoryUsage = 800.
	case s.job.setByPool(name), strings.Contains(string(text), clusterMacro):
		s.later = true
	case !own:
		s.unknown = name
	}
	s.job.steps += len(text) / bytesParsedPerStep
	expr, err := classad.Parse(string(text))
	return classad.Value{}, expr, own && err == nil
}

// setByPool reports whether the pool gives a job this attribute: from a
// command, from the job's state, or from what it has used.
func (j *job) setByPool(name classad.Name) bool {
	_, known := j.spellings[strings.ToLower(attributePrefix)+string(name)]
	return known || slices.Contains([]classad.Name{"memoryusage", "diskusage", "residentsetsize", "imagesize"}, name)
}
