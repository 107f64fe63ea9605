package problem_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/sdk"
	"github.com/roost-sched/roost/services/gateway/internal/gatewaytest"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

func TestBusyControllerMakesTheSDKWaitAndSubmitAgain(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1) > 1 {
			_, _ = io.WriteString(w, `{"cluster":7}`)
			return
		}
		refusal := problem.Of(&rules.Error{Kind: rules.Busy, Message: "busy"}, r)
		gatewaytest.Same(t, "status", refusal.Status, http.StatusTooManyRequests)
		problem.Write(w, refusal)
	}))
	defer server.Close()
	client := gatewaytest.Must(sdk.New(sdk.Config{URLs: []string{server.URL}}))
	defer client.Close()
	began := time.Now()
	gatewaytest.Same(t, "cluster", gatewaytest.Must(client.Submit(t.Context(), api.JobSpec{Executable: "x"})).Cluster, 7)
	if waited := time.Since(began); waited < time.Second || calls.Load() != 2 {
		t.Errorf("%d calls in %v, want 2 a second apart", calls.Load(), waited)
	}
}
