package projection

import (
	"cmp"
	"fmt"
	"math"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

// Request evaluates what one node of the job asks for in its next attempt.
func (ad *JobAd) Request() (request events.Resources, err error) {
	if ad.spec.Universe == events.Local {
		return request, nil
	}
	request = ad.spec.Requests()
	for name, text := range ad.spec.RequestExpressions() {
		if *text == "" {
			continue
		}
		value, row := ad.Eval(*text), name.Row()
		n, ok := value.Number()
		if !ok || value.Kind() == classad.KindBool || !(math.Ceil(n) >= float64(row.Least) && n <= events.MaxAmount) {
			err = cmp.Or(err, fmt.Errorf("%s = %s gives %s, which is not an amount that can be requested", row.Command(), *text, value))
		}
		request = request.With(name, int64(math.Ceil(n)))
	}
	return request, err
}

// settleRequests puts numbers in place of the requests' expressions. Evaluated
// again in a match, they would not be rounded, and could read the slot or the clock.
func (ad *JobAd) settleRequests(request events.Resources) {
	computed := false
	for _, text := range ad.spec.RequestExpressions() {
		computed = computed || *text != ""
	}
	if !computed || ad.spec.Universe == events.Local {
		return
	}
	ad.spec = new(*ad.spec)
	ad.spec.SetRequests(request)
	for _, text := range ad.spec.RequestExpressions() {
		*text = ""
	}
}

// claimAd returns the ad of a claim's job as its host sees it.
func (s *State) claimAd(c *Claim) *JobAd {
	part, _ := c.Job.Attempt.Part(c.Node)
	ad := s.partAd(&c.Job.Record, part)
	if c.Slot != nil && c.Slot.Partitionable {
		ad.settleRequests(c.Resources)
	} else if request, err := ad.Request(); err == nil {
		ad.settleRequests(request)
	}
	return ad
}

// RequestSteps returns the work of evaluating a new job's requests.
func RequestSteps(spec *events.JobSpec, expressions *Expressions) int {
	ad := &JobAd{record: &Record{Origin: new(Origin), State: events.Idle}, spec: spec, expressions: expressions}
	// Whether they can be requested depends on the job's id and the time.
	_, _ = ad.Request()
	return ad.steps
}
