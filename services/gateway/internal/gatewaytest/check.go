package gatewaytest

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/roost-sched/roost/api"
)

// Refused checks that an answer is a problem whose detail has some text.
func Refused(tb testing.TB, got Answer, status int, detail string) {
	tb.Helper()
	var problem api.Problem
	err := json.Unmarshal([]byte(got.Body), &problem)
	if err != nil || got.Status != status || problem.Status != status ||
		got.Header.Get("Content-Type") != "application/problem+json" || !strings.Contains(problem.Detail, detail) {
		tb.Errorf("got %d %s %.300s, want a %d problem with %q", got.Status, got.Header.Get("Content-Type"), got.Body, status, detail)
	}
}

// Same checks that two values are equal.
func Same[T any](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		tb.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// Soon receives a value, or fails the test after a long wait.
func Soon[T any](tb testing.TB, from <-chan T) (value T) {
	tb.Helper()
	select {
	case value = <-from:
	case <-time.After(15 * time.Second):
		tb.Fatal("no answer came")
	}
	return value
}
