package rules

import (
	"fmt"
	"testing"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

func TestAUsersTokensAreBoundedAndExpiredOnesForgotten(t *testing.T) {
	t.Parallel()
	tx, start := &Tx{State: projection.New()}, time.Unix(1e9, 0)
	tx.SetTime(start)
	issue := func(n int) error {
		_, err := tx.Do(&Command{By: Caller{Name: "alice", Role: events.RoleUser}, IssueToken: &events.TokenIssued{
			ID: events.TokenID(fmt.Sprint(n)), Hash: events.DigestOf(fmt.Append(nil, n)), Name: "alice", Role: events.RoleUser, ExpiresAt: tx.Now().Add(time.Hour),
		}})
		return err
	}
	for n := range maxOwnTokens + 1 {
		if err := issue(n); (err != nil) != (n == maxOwnTokens) {
			t.Fatalf("token %d: %v", n, err)
		}
	}
	tx.SetTime(start.Add(time.Hour))
	if err := issue(-1); err != nil || len(tx.State.Tokens()) != 1 {
		t.Errorf("an hour later: %v, and %d tokens", err, len(tx.State.Tokens()))
	}
}
