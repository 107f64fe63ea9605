package reload

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/services/internal/log/broker/brokertest"
)

func TestEveryServerAnswersEvenOneThatIsSlow(t *testing.T) {
	_, conn := brokertest.Journal(t)
	if servers, err := All(t.Context(), conn); err == nil {
		t.Errorf("without a server, the answer is %v", servers)
	}
	var serving sync.WaitGroup
	defer serving.Wait()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	before := conn.NumSubscriptions()
	for name, reload := range map[string]func() error{
		"a": func() error { return nil },
		"b": func() error { time.Sleep(rollCall * 3 / 2); return errors.New("a bad file") },
	} {
		serving.Go(func() { _ = Serve(ctx, conn, name, reload) })
	}
	for conn.NumSubscriptions() < before+2 {
		runtime.Gosched()
	}
	servers, err := All(ctx, conn)
	if want := []api.ReloadedServer{{Name: "a"}, {Name: "b", Error: "a bad file"}}; err != nil || !slices.Equal(servers, want) {
		t.Errorf("got %v and %v, want %v", servers, err, want)
	}
}
