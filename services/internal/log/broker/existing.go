package broker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/roost-sched/roost/internal/transport"
)

// dial connects to an existing NATS.
func (b *Broker) dial(ctx context.Context, cfg *Config) (err error) {
	opts := append(connectOptions(cfg), nats.ReconnectWait(250*time.Millisecond), nats.PingInterval(time.Second), nats.MaxPingsOutstanding(3))
	if cfg.CredentialsFile != "" {
		opts = append(opts, nats.UserCredentials(cfg.CredentialsFile))
	}
	if cfg.NKeyFile != "" {
		nkey, err := nats.NkeyOptionFromSeed(cfg.NKeyFile)
		if err != nil {
			return fmt.Errorf("%s: %w", cfg.NKeyFile, err)
		}
		opts = append(opts, nkey)
	}
	if cfg.TLSCA != "" {
		opts = append(opts, nats.RootCAs(cfg.TLSCA))
	}
	if cfg.TLSCert != "" {
		opts = append(opts, nats.ClientCert(cfg.TLSCert, cfg.TLSKey))
	}
	if !cfg.AllowCleartext && leavesMachine(cfg.URL) {
		opts = append(opts, nats.Secure())
	}
	if b.conn, err = nats.Connect(cfg.URL, opts...); errors.Is(err, nats.ErrSecureConnWanted) {
		return errors.New("the NATS of --nats offers no TLS, so the log would cross the network in the clear; give it a certificate, or use --allow-cleartext")
	} else if err != nil {
		return fmt.Errorf("connecting to the NATS of --nats: %w", err)
	}
	if b.replicas = cfg.Replicas; b.replicas == 0 {
		b.replicas = 1
		if b.conn.ConnectedClusterName() != "" {
			b.replicas = clusterReplicas
		}
	}
	if err := checkVersion(b.conn.ConnectedServerVersion()); err != nil {
		return err
	}
	b.checkSyncing(ctx)
	return nil
}

// leavesMachine reports whether a list of URLs, whose schemes may be left out, names another machine.
func leavesMachine(list string) bool {
	return slices.ContainsFunc(strings.Split(list, ","), func(text string) bool {
		if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
			text = "nats://" + text
		}
		address, err := url.Parse(text)
		return err != nil || !transport.IsLoopback(address.Hostname())
	})
}

// checkVersion wants the batched direct gets of NATS 2.11.
func checkVersion(version string) error {
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil || major < 2 || major == 2 && minor < 11 {
		return fmt.Errorf("the NATS of --nats has version %s, and Roost needs 2.11 or later", version)
	}
	return nil
}

// checkSyncing warns unless the server is known to sync. It tells that only
// to an account that imports this request from the system account.
func (b *Broker) checkSyncing(ctx context.Context) {
	const remedy = "set jetstream { sync_interval: always } on every NATS server, or a power cut loses acknowledged jobs"
	ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	var answer struct{ Data *server.JSInfo }
	msg, err := b.conn.RequestWithContext(ctx, "$SYS.REQ.SERVER."+b.conn.ConnectedServerId()+".JSZ", nil)
	switch {
	case err != nil || json.Unmarshal(msg.Data, &answer) != nil || answer.Data == nil:
		b.log.Warn("cannot tell whether NATS syncs before it acknowledges: " + remedy)
	case !answer.Data.Config.SyncAlways:
		b.log.Warn("NATS acknowledges before it syncs: "+remedy, "server", b.conn.ConnectedServerName())
	}
}
