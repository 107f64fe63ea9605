package submission

import (
	"slices"
	"testing"

	"github.com/roost-sched/roost/api"
)

func TestKindsDifferOnlyByWhatJobsAskFor(t *testing.T) {
	spec := api.ClusterSpec{Jobs: []api.JobSpec{
		{Count: 2, Arguments: []string{"a"}},
		{Arguments: []string{"b"}},
		{Count: 2, RequestCPUs: 4},
		{Output: "out"},
	}}
	kinds := KindsOf(&spec)
	var got []int
	for proc := range 6 {
		got = append(got, kinds.Of(proc))
	}
	if !slices.Equal(kinds.All, []int{0, 3}) || !slices.Equal(got, []int{0, 0, 0, 3, 3, 0}) {
		t.Errorf("kinds %v, by job %v", kinds.All, got)
	}
	spec.Gang = true
	if all := KindsOf(&spec).All; !slices.Equal(all, []int{0}) {
		t.Errorf("a gang is one job, but has the kinds %v", all)
	}
}
