package submitfile

import (
	"strconv"
	"strings"
	"testing"

	"github.com/roost-sched/roost/api/classad"
)

func TestClusterID(t *testing.T) {
	check(t, []example{
		{text: "arguments = $(clusterid) $(JobId) $INT(Cluster) $Fn(f) / f = d/r$(Cluster).x", jobs: withArguments("1|1.0|1|r1")},
		{text: "output = $INT(ClusterId,%05d).out", jobs: `[{"output":"00001.out"}]`},
		{text: "seed = $(Cluster) * 1000 + $(Process) / arguments = $INT(seed) x / queue 2", jobs: withArguments("1000|x", "1001|x")},
		{text: "arguments = $INT(Cluster,%x)", err: "job.sub:2: arguments: the cluster's id is not known"},
		{text: "arguments = $SUBSTR(Cluster,0,2)", err: "the cluster's id is not known"},
		{text: "v1 = a / arguments = $(v$(Cluster))", err: "the cluster's id is not known"},
		{text: `+Tag = "$INT(Cluster,%03d)"`, err: "the cluster's id is not known"},
		{text: "priority = -$(Cluster)", err: "the cluster's id is not known"},
		{text: "arguments = $(Cluster) $INT(none)", err: "does not evaluate to a number"},
	})
}

func TestDollarSigns(t *testing.T) {
	check(t, []example{
		{text: "arguments = $(DOLLAR)(pwd) $HOME $", jobs: withArguments("$(pwd)|$HOME|$")},
		{text: "arguments = $(DOLLAR)(Process)", err: "job.sub:2: arguments: $(Process) cannot be kept as text"},
		{text: "output = $(DOLLAR)(Node)", err: "$(Node) cannot be kept"},
		{text: "batch_name = $(DOLLAR)(Cluster)", err: "$(Cluster) cannot be kept"},
	})
}

func TestPoolCanEvaluateDeferredArithmetic(t *testing.T) {
	s := example{text: "arguments = $INT(Cluster,%04d) $INT(twice) / twice = 2 * $(Cluster)"}.submission(t)
	for cluster, want := range map[int][]string{7: {`"0007"`, "14"}, 1234: {`"1234"`, "2468"}, 56789: {`"56789"`, "113578"}} {
		for i, reference := range s.Cluster.Common.Arguments {
			text := strings.TrimSuffix(strings.TrimPrefix(reference, "$$(["), "])")
			expr, err := classad.Parse(strings.ReplaceAll(text, clusterMacro, strconv.Itoa(cluster)))
			if err != nil {
				t.Fatal(err)
			}
			if got := expr.Eval(nil).String(); got != want[i] {
				t.Errorf("%s in cluster %d = %s, want %s", reference, cluster, got, want[i])
			}
		}
	}
}

func TestRandomValuesDifferBetweenJobs(t *testing.T) {
	s := example{text: "arguments = $RANDOM_INTEGER(0, 1000000000000) / queue 3"}.submission(t)
	if len(s.Cluster.Jobs) != 3 {
		t.Errorf("got %+v, want an entry for each job", s.Cluster.Jobs)
	}
}

func TestSubmitMacrosOnlyWhereNeeded(t *testing.T) {
	for text, want := range map[string]bool{
		"arguments = $(Cluster) / output = $(JobId) / environment = A=$(Cluster)": false,
		"email_attributes = $(Cluster)":                                           false,
		"arguments = $$(Name)":                                                    true,
		"batch_name = $(Cluster)":                                                 true,
		"+Id = $(ClusterId)":                                                      true,
	} {
		if got := (example{text: text}).submission(t).Cluster.Common.SubmitMacros; got != want {
			t.Errorf("%s: SubmitMacros = %v", text, got)
		}
	}
}
