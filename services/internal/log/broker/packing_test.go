package broker

import (
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/logformat/logtest"
	"github.com/roost-sched/roost/services/internal/log/store"
)

// packs appends a commit, and reports whether it is stored in format 2.
func packs(t *testing.T, b *Broker, j *store.Store, data ...events.Data) bool {
	t.Helper()
	at := end(t, j)
	stored := must(must(j.NewWriter(t.Context(), at))(t).Append(t.Context(), logtest.Numbered(at.Seq, data...)))(t)
	if got := end(t, j); got != stored {
		t.Fatalf("the log ends at %+v, want %+v", got, stored)
	}
	stream := must(must(jetstream.New(b.conn))(t).Stream(t.Context(), store.LogStream))(t)
	var message *jetstream.RawStreamMsg
	eventually(t, "the message", func() bool {
		message, _ = stream.GetMsg(t.Context(), stored.Message)
		return message != nil
	})
	return strings.HasPrefix(string(message.Data), `{"format":2}`)
}

func TestAServerOnItsOwnPacksCommitsOfSeveralEvents(t *testing.T) {
	t.Parallel()
	b, _ := start(t, Config{DataDir: t.TempDir()})
	j := must(b.Journal(t.Context()))(t)
	for _, data := range [][]events.Data{{note(1), note(2)}, {note(1)}, {note(1), note(3 << 20)}} {
		if got := packs(t, b, j, data...); got != (len(data) > 1) {
			t.Errorf("%d events are packed: %v", len(data), got)
		}
	}
}

func TestAClusterPacksOnceEveryNodeHasShownThatItCanUnpack(t *testing.T) {
	t.Parallel()
	configs := clusterConfigs(t)
	first, _ := start(t, configs[0])
	start(t, configs[1])
	eventually(t, "word of the second node", func() bool {
		first.node.peers.mu.Lock()
		defer first.node.peers.mu.Unlock()
		return len(first.node.peers.disks) == 1
	})
	if first.node.mayPack()() {
		t.Error("it packs, and has not heard from the third node")
	}
	start(t, configs[2])
	j := must(first.Journal(t.Context()))(t)
	eventually(t, "a packed commit", func() bool { return packs(t, first, j, note(1), note(2)) })

	node := first.node
	client, _ := start(t, Config{DataDir: t.TempDir(), URL: "nats://" + node.opts.Authorization + "@" + node.server.Load().Addr().String()})
	if packs(t, client, must(client.Journal(t.Context()))(t), note(1), note(2)) {
		t.Error("it packs on an existing NATS, whose readers nobody knows")
	}
}
