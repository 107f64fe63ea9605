package submitfile

import (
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
	scope := &requestScope{job: j}
	var larger string
	// A size may read the counts, as in request_memory = 1024 * RequestCpus.
	for _, sizes := range [...]bool{false, true} {
		for name, expr := range j.spec.RequestExpressions() {
			row := name.Row()
			if (row.Bytes > 0) != sizes {
				continue
			}
			command := row.Command()
			text := j.value(command)
			if name == events.ResourceMemory {
				text, larger = cutLargerRequests(text)
			}
			r, err := scope.request(command, text, unit(row.Bytes))
			if err != nil {
				return err
			}
			scope.amounts, *expr = scope.amounts.With(name, r.amount), r.expr
			if !sizes && r.expr == "" {
				scope.known = scope.known.With(name, max(r.amount, row.Default))
			}
		}
	}
	if err := scope.addCustomRequests(); err != nil {
		return err
	}
	j.spec.SetRequests(scope.amounts)
	return j.applyMemoryRetries(larger)
}

// requestScope is what is known of a job when it is submitted. It notes when an
// expression asks for anything else.
type requestScope struct {
	job *job
	// amounts has the requests so far, and known those that expressions may read.
	amounts, known events.Resources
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
	if resource, ok := strings.CutPrefix(string(name), "request"); ok {
		if amount := s.known.Amount(events.ResourceName(resource)); amount > 0 {
			return classad.Int(amount), nil, true
		}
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
