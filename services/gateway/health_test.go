package gateway

import (
	"net/http"
	"strings"
	"testing"
)

func TestProbesTakeHEAD(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	ask := func(method, path string) answer {
		request := must(http.NewRequestWithContext(t.Context(), method, p.admin.url+path, http.NoBody))
		return answerOf(must(p.admin.http.Do(request))) //nolint:bodyclose // answerOf closes it.
	}
	same(t, "HEAD /healthz", ask(http.MethodHead, "/healthz").status, http.StatusOK)
	if allowed := ask(http.MethodPost, "/readyz").header.Get("Allow"); !strings.Contains(allowed, "GET") || !strings.Contains(allowed, "HEAD") {
		t.Errorf("/readyz allows %q", allowed)
	}
}
