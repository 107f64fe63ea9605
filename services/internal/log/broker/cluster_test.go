package broker

import (
	"bufio"
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"flag"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/roost-sched/roost/events/journal"
	"github.com/roost-sched/roost/internal/need"
	"github.com/roost-sched/roost/services/internal/log/store"
)

const nodeVariable, churnVariable = "ROOST_TEST_NODE", "ROOST_TEST_CHURN"

var kills = flag.Int("kills", 2, "how often to kill servers that are sound")

// TestMain also serves as a cluster's node, in a process that a test can kill.
func TestMain(m *testing.M) {
	text := os.Getenv(nodeVariable)
	if text == "" {
		os.Exit(m.Run())
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
	fmt.Fprintln(os.Stderr, runNode(context.Background(), text))
	os.Exit(1)
}

// runNode appends whenever it leads, and prints each acknowledged position.
func runNode(ctx context.Context, config string) error {
	var cfg Config
	if err := json.Unmarshal([]byte(config), &cfg); err != nil {
		return err
	}
	b, err := Start(ctx, cfg)
	if err != nil {
		return err
	}
	j, err := b.Journal(ctx)
	if err != nil {
		return err
	}
	for {
		term, err := j.Campaign(ctx, "controller", cfg.Name)
		if err != nil {
			return err
		}
		go churnFiles(ctx, j, term)
		fmt.Fprintln(os.Stderr, "the term ended:", lead(ctx, j, term))
		term.Resign()
	}
}

func lead(ctx context.Context, j *store.Store, term *store.Term) error {
	at, err := j.Seek(ctx, 1<<62)
	if err != nil {
		return err
	}
	w, err := j.NewWriter(ctx, at)
	for ; err == nil && term.Valid(); time.Sleep(20 * time.Millisecond) {
		if at, err = w.Append(ctx, after(at, note(100))); err == nil {
			err = json.NewEncoder(os.Stdout).Encode(at)
		}
	}
	return err
}

// churnFiles stores, replaces and deletes files, so that a kill meets NATS at each of those.
func churnFiles(ctx context.Context, j *store.Store, term *store.Term) {
	// It stops now and then, since only files that stand still are counted.
	for i, stop := 0, os.Getpid()%4*50; i <= stop && term.Valid() && os.Getenv(churnVariable) != ""; i++ {
		if name := fmt.Sprint(i % 7); i%3 == 0 {
			_ = j.Files().Delete(ctx, name)
		} else {
			_, _ = j.Files().Put(ctx, jetstream.ObjectMeta{Name: name}, bytes.NewReader(make([]byte, 1<<(i%23))))
		}
	}
}

type ack struct {
	node int
	at   journal.Position
}

// cluster is three node processes.
type cluster struct {
	t       *testing.T
	configs []Config
	running [3]*exec.Cmd
	acks    chan ack
	acked   []journal.Position
	env     []string
}

func clusterConfigs(t *testing.T) []Config {
	t.Helper()
	peers := need.Addresses(t, 3)
	var configs []Config
	for i, peer := range peers {
		configs = append(configs, Config{DataDir: t.TempDir(), Name: fmt.Sprint("n", i), ClusterListen: peer, Peers: peers, ClusterSecret: "$2a$ s/@"})
	}
	return configs
}

func (c *cluster) start(node int) {
	t, log := c.t, new(transcript)
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), nodeVariable+"="+string(must(json.Marshal(c.configs[node]))(t))), log
	cmd.Env = append(cmd.Env, c.env...)
	must(cmd.StdinPipe())(t)
	lines := bufio.NewScanner(must(cmd.StdoutPipe())(t))
	check(t, cmd.Start())
	c.running[node] = cmd
	go func() {
		for a := (ack{node: node}); lines.Scan() && json.Unmarshal(lines.Bytes(), &a.at) == nil; {
			c.acks <- a
		}
	}()
	t.Cleanup(func() {
		if _ = cmd.Wait(); strings.Contains(log.String(), "damaged") {
			t.Errorf("sound node %d took itself for damaged", node)
		}
		if t.Failed() {
			t.Logf("the log of node %d:\n%.8000s", node, log)
		}
	})
}

func (c *cluster) kill(nodes ...int) {
	for _, node := range nodes {
		check(c.t, c.running[node].Process.Kill())
	}
	for _, node := range nodes {
		_ = c.running[node].Wait()
	}
	for len(c.acks) > 0 {
		c.acked = append(c.acked, (<-c.acks).at)
	}
}

// leader waits for some commits by a node other than those named, and returns it.
func (c *cluster) leader(not ...int) int {
	began, timeout := time.Now(), time.After(time.Minute)
	for commits := 0; ; {
		select {
		case a := <-c.acks:
			c.acked = append(c.acked, a.at)
			if slices.Contains(not, a.node) {
				continue
			}
			if commits++; commits == 5 {
				c.t.Logf("node %d leads after %v", a.node, time.Since(began))
				return a.node
			}
		case <-timeout:
			c.t.Fatal("nobody leads")
		}
	}
}

// verify kills what runs, starts two nodes, and looks for each acknowledged commit.
func (c *cluster) verify(running ...int) {
	t := c.t
	c.kill(running...)
	c.start(0)
	b, _ := start(t, c.configs[1])
	stored := map[journal.Position]bool{}
	check(t, must(b.Journal(t.Context()))(t).Read(t.Context(), journal.Position{}, func(commit *journal.Commit) error {
		stored[commit.End] = true
		return nil
	}))
	for _, at := range c.acked {
		if !stored[at] {
			t.Errorf("the acknowledged commit %+v is lost", at)
		}
	}
}

func newCluster(t *testing.T) *cluster {
	t.Helper()
	c := &cluster{t: t, configs: clusterConfigs(t), acks: make(chan ack, 1<<16)}
	for node := range 3 {
		c.start(node)
	}
	return c
}

func TestAClusterOutlivesItsLeaderAndThenAllOfItsNodes(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	dead := c.leader()
	c.kill(dead)
	c.leader(dead)
	c.start(dead)
	c.verify(0, 1, 2)
	c.leader()
}

func TestAKillIsNeverTakenForDamage(t *testing.T) {
	t.Parallel()
	for _, configs := range [][]Config{{{DataDir: t.TempDir(), Name: "alone"}}, clusterConfigs(t)} {
		t.Run(fmt.Sprint(len(configs), " servers"), func(t *testing.T) {
			t.Parallel()
			c := &cluster{t: t, configs: configs, acks: make(chan ack, 1<<16), env: []string{churnVariable + "=1"}}
			all, random := []int{0, 1, 2}[:len(configs)], mathrand.New(mathrand.NewPCG(1, 2))
			killed := all
			for range *kills + 1 {
				for _, node := range killed {
					c.start(node)
				}
				// Some kills come while NATS is still recovering.
				if random.IntN(4) > 0 {
					c.leader()
				}
				time.Sleep(time.Duration(random.IntN(2000)) * time.Millisecond)
				killed = all[random.IntN(len(all)):]
				c.kill(killed...)
			}
			for _, cfg := range configs[killed[0]:] {
				cfg.Log = quiet()
				must(must(newNode(&cfg))(t).dir.Check(t.Context()))(t)
			}
		})
	}
}

func TestALeaderThatWasPausedDoesNoHarm(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	paused := c.leader()
	check(t, c.running[paused].Process.Signal(syscall.SIGSTOP))
	c.leader(paused)
	check(t, c.running[paused].Process.Signal(syscall.SIGCONT))
	for range 5 {
		c.leader()
	}
	c.verify(0, 1, 2)
}

// selfSigned writes a certificate for loopback that is its own authority.
func selfSigned(t *testing.T) (certFile, keyFile string) {
	t.Helper()
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv4(127, 0, 0, 2)}}
	write := func(kind string, der []byte) string {
		file := filepath.Join(t.TempDir(), "file.pem")
		check(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return file
	}
	return write("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key))(t)),
		write("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key))(t))
}

func TestAClusterOverTLSWhosePeersOmitTheNodeItself(t *testing.T) {
	t.Parallel()
	cert, key := selfSigned(t)
	var brokers []*Broker
	for i, cfg := range clusterConfigs(t) {
		cfg.TLSCert, cfg.TLSKey, cfg.TLSCA = cert, key, cert
		cfg.Peers = slices.Delete(slices.Clone(cfg.Peers), i, i+1)
		cfg.ClusterSecret += strings.Repeat("\r\n", i)
		b, _ := start(t, cfg)
		brokers = append(brokers, b)
	}
	// Servers that start together all try to create the log.
	var opening sync.WaitGroup
	for _, b := range slices.Repeat(brokers, 3) {
		opening.Go(func() {
			if _, err := b.Journal(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	opening.Wait()
	want := appendNote(t, must(brokers[0].Journal(t.Context()))(t))
	if got := end(t, must(brokers[2].Journal(t.Context()))(t)); got != want {
		t.Errorf("the log ends at %+v, want %+v", got, want)
	}
	// To a server that is given its address, it is an existing cluster.
	node := brokers[1].node
	client, _ := start(t, Config{DataDir: t.TempDir(), URL: fmt.Sprintf("nats://%s@%s", node.opts.Authorization, node.server.Load().Addr())})
	if got := appendNote(t, must(client.Journal(t.Context()))(t)); got.Seq != 2 || client.Replicas() != 3 {
		t.Errorf("the log ends at %+v, with %d replicas", got, client.Replicas())
	}
	if !must(brokers[0].node.server.Load().Varz(nil))(t).Cluster.TLSRequired {
		t.Error("routes do without TLS")
	}
}

func TestANodeWithAnotherSecretIsKeptOut(t *testing.T) {
	t.Parallel()
	configs := clusterConfigs(t)
	configs[0].Peers = []string{configs[0].ClusterListen, configs[1].ClusterListen}
	configs[1].Peers, configs[1].ClusterSecret = configs[0].Peers, "another"
	b, log := start(t, configs[0])
	start(t, configs[1])
	eventually(t, "it is refused", func() bool { return strings.Contains(log.String(), "authentication error") })
	// Each time that it dials, it counts the other until that has refused it.
	eventually(t, "it has no peer", func() bool { return b.node.server.Load().NumRemotes() == 0 })
	configs[2].ClusterListen = configs[0].ClusterListen
	wantRefusal(t, configs[2], "address already in use")
}

func TestElectionTimesAreThoseOfNATS(t *testing.T) {
	t.Parallel()
	hastenElections()
	if heartbeatInterval == 0 || minElectionTimeout < 3*heartbeatInterval || maxElectionTimeout <= minElectionTimeout || maxElectionTimeout > 3*time.Second {
		t.Errorf("heartbeats every %v, elections after %v to %v", heartbeatInterval, minElectionTimeout, maxElectionTimeout)
	}
}
