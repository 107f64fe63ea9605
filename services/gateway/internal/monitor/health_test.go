package monitor_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/roost-sched/roost/services/gateway/internal/gatewaytest"
)

func TestProbesTakeHEAD(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	ask := func(method, path string) gatewaytest.Answer {
		request := gatewaytest.Must(http.NewRequestWithContext(t.Context(), method, p.Admin.URL+path, http.NoBody))
		return gatewaytest.AnswerOf(gatewaytest.Must(p.Admin.HTTP.Do(request))) //nolint:bodyclose // answerOf closes it.
	}
	gatewaytest.Same(t, "HEAD /healthz", ask(http.MethodHead, "/healthz").Status, http.StatusOK)
	if allowed := ask(http.MethodPost, "/readyz").Header.Get("Allow"); !strings.Contains(allowed, "GET") || !strings.Contains(allowed, "HEAD") {
		t.Errorf("/readyz allows %q", allowed)
	}
}
