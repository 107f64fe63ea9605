package broker

import (
	"context"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/roost-sched/roost/services/internal/log/store"
)

// trio is a cluster in this process.
type trio struct {
	configs []Config
	brokers [3]*Broker
	logs    [3]*transcript
	held    holdings
}

func newTrio(t *testing.T) *trio {
	t.Helper()
	c := &trio{configs: clusterConfigs(t)}
	for i := range c.configs {
		c.brokers[i], c.logs[i] = start(t, c.configs[i])
	}
	c.held.addTo(t, c.journal(t, 0), rand.New(rand.NewPCG(1, 1)), 12, 1<<20)
	return c
}

func (c *trio) journal(t *testing.T, i int) *store.Store {
	t.Helper()
	return must(c.brokers[i].Journal(t.Context()))(t)
}

// awaitCopy waits until a node holds all that the pool does.
func (c *trio) awaitCopy(t *testing.T, i int) {
	t.Helper()
	j := c.journal(t, i)
	var files jetstream.StreamState
	// A damaged node may stop its NATS under a request.
	eventually(t, "the store of files answers", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		stream, err := must(jetstream.New(c.brokers[i].conn))(t).Stream(ctx, store.FileStream)
		if err == nil {
			files = stream.CachedInfo().State
		}
		return err == nil
	})
	eventually(t, "the node has caught up", func() bool {
		s := c.brokers[i].node.server.Load()
		return s != nil && c.brokers[i].CaughtUp() == nil && len(streams(s)) > 0 && !slices.ContainsFunc(streams(s), func(s server.StreamDetail) bool {
			return s.Name == store.LogStream && s.State.LastSeq < c.held.end.Message ||
				s.Name == store.FileStream && (s.State.LastSeq < files.LastSeq || s.State.Msgs != files.Msgs)
		})
	})
	if got := end(t, j); got != c.held.end {
		t.Errorf("the log ends at %+v, want %+v", got, c.held.end)
	}
}

// wantOwnCopyWhole reads a stopped node's copy with no other to help.
func (c *trio) wantOwnCopyWhole(t *testing.T, i int) {
	t.Helper()
	dir := copyOf(t, c.configs[i].DataDir)
	if done := must(Salvage(t.Context(), dir, true, quiet()))(t); done.Commits > 0 || len(done.Files) > 0 || done.UnnamedFiles {
		t.Errorf("the node's copy lacks %+v", done.Loss)
	}
	b, _ := start(t, Config{DataDir: dir})
	defer b.Close()
	c.held.wantWhole(t, must(b.Journal(t.Context()))(t))
}

// crash stops a node, and leaves its files as they were while it ran.
func (c *trio) crash(t *testing.T, i int) {
	t.Helper()
	n := c.brokers[i].node
	n.stop()
	n.keepers.Wait()
	var image string
	eventually(t, "the node's files stand still", func() bool {
		n.mark(true)
		n.mark(true)
		before := fingerprints(t, n.dir.Path)
		image = copyOf(t, n.dataDir())
		return maps.Equal(before, fingerprints(t, n.dir.Path))
	})
	c.brokers[i].Close()
	check(t, os.RemoveAll(n.dir.Path))
	check(t, os.Rename(filepath.Join(image, "nats"), n.dir.Path))
}

func TestDamageToOneOfThreeEndsWhole(t *testing.T) {
	t.Parallel()
	c := newTrio(t)
	must(c.journal(t, 0).Campaign(t.Context(), "controller", "a"))(t).Resign()
	c.brokers[2].Close()
	eachSeed(t, 3, func(t *testing.T, random *rand.Rand) {
		c.brokers[2], _ = start(t, c.configs[2])
		c.awaitCopy(t, 2)
		c.held.addTo(t, c.journal(t, 0), random, 2, 20_000)
		c.awaitCopy(t, 2)
		if random.IntN(3) == 0 {
			c.brokers[2].Close()
		} else {
			c.crash(t, 2)
		}
		spoil(t, c.configs[2].DataDir, random)
		c.brokers[2], c.logs[2] = start(t, c.configs[2])
		c.awaitCopy(t, 2)
		c.brokers[2].Close()
		t.Log("outcome: whole, and mended:", strings.Contains(c.logs[2].String(), "copying the pool's data"))
		c.wantOwnCopyWhole(t, 2)
	})
	for i := range 2 {
		if c.brokers[i].Close(); strings.Contains(c.logs[i].String(), "damaged") {
			t.Errorf("sound node %d took itself for damaged", i)
		}
	}
}

func TestADamagedNodeDoesNotHelpToElectOneThatIsBehind(t *testing.T) {
	t.Parallel()
	c := newTrio(t)
	c.awaitCopy(t, 0)
	c.brokers[0].Close()
	c.held.addTo(t, c.journal(t, 1), rand.New(rand.NewPCG(2, 2)), 5, 1000)
	c.awaitCopy(t, 2)
	c.brokers[2].Close()
	c.brokers[1].Close()
	flip(t, logBlock(c.configs[2].DataDir), 100)
	before := fingerprints(t, filepath.Join(c.configs[2].DataDir, "nats"))

	c.brokers[0], _ = start(t, c.configs[0])
	c.brokers[2], _ = start(t, c.configs[2])
	ctx, cancel := context.WithTimeout(t.Context(), maxElectionTimeout+time.Second)
	defer cancel()
	if _, err := c.brokers[2].Journal(ctx); err == nil {
		t.Error("a node that is behind and a damaged one serve the log")
	}
	if err := c.brokers[2].CaughtUp(); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("the damaged node says %v", err)
	}
	if !maps.Equal(before, fingerprints(t, filepath.Join(c.configs[2].DataDir, "nats"))) {
		t.Error("the damaged copy was changed while the pool could need it")
	}

	c.brokers[1], _ = start(t, c.configs[1])
	c.awaitCopy(t, 2)
	c.brokers[2].Close()
	c.wantOwnCopyWhole(t, 2)
}

func TestDamageThatComesWhileOneOfThreeRunsStopsNoReader(t *testing.T) {
	t.Parallel()
	c := newTrio(t)
	c.awaitCopy(t, 2)
	c.brokers[2].node.mark(true)
	before := c.brokers[2].node.server.Load()
	block := logBlock(c.configs[2].DataDir)
	check(t, os.Truncate(block, int64(recordStarts(must(os.ReadFile(block))(t))[3])))
	j := c.journal(t, 0)
	check(t, c.brokers[0].conn.Publish(scrubSubject, nil))
	eventually(t, "the node has stopped its NATS", func() bool {
		c.held.wantWhole(t, j)
		return t.Failed() || c.brokers[2].node.server.Load() != before
	})
	c.awaitCopy(t, 2)
	c.brokers[2].Close()
	c.wantOwnCopyWhole(t, 2)
}
