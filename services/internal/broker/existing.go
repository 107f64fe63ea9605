package broker

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
)

// dial connects to an existing NATS.
func (b *Broker) dial(_ context.Context, cfg *Config) (err error) {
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
	if b.conn, err = nats.Connect(cfg.URL, opts...); err != nil {
		return fmt.Errorf("connecting to the NATS of --nats: %w", err)
	}
	if b.replicas = cfg.Replicas; b.replicas == 0 {
		b.replicas = 1
		if b.conn.ConnectedClusterName() != "" {
			b.replicas = 3
		}
	}
	return nil
}
