package rules_test

import (
	"testing"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/bearer"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

func TestAJobThatCallsThePoolDoesNotStartForAnOwnerWithoutAccess(t *testing.T) {
	for _, revoked := range []bool{false, true} {
		b, token := newBench(t, "a"), bearer.Issue(bearer.New(), "alice", events.RoleUser)
		_, err := b.do(rules.Command{IssueToken: token})
		b.must(err)
		submit, err := rules.NewSubmit(admin(), events.ClusterSpec{Jobs: []events.JobSpec{
			{Executable: "job", Owner: "alice", APIAccess: true, PeriodicRelease: "true"}, {Executable: "job", Owner: "alice"},
		}}, "", nil)
		b.must(err)
		submit.ByToken = true
		_, err = b.do(rules.Command{Submit: submit})
		b.must(err)
		want := "1"
		if revoked {
			_, err = b.do(rules.Command{RevokeToken: &events.TokenRevoked{ID: token.ID}})
			b.must(err)
			want = "0"
		}
		for range 5 {
			b.after(time.Second)
		}
		b.expect(events.JobID{Cluster: 1}, map[events.Expression]string{"NumJobStarts": want})
		b.expect(events.JobID{Cluster: 1, Proc: 1}, map[events.Expression]string{"NumJobStarts": "1"})
	}
}
