package command

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"strings"

	"github.com/spf13/pflag"

	"github.com/roost-sched/roost/internal/datadir"
	"github.com/roost-sched/roost/internal/patient"
	"github.com/roost-sched/roost/services/internal/log/broker"
)

// storeFlags say where a pool's log is kept, for a server and for "roost restore".
type storeFlags struct {
	broker         broker.Config
	secretFile     string
	allowCleartext bool
}

// register leaves out --name, which "roost up" shares with its host.
func (f *storeFlags) register(set *pflag.FlagSet) {
	c := &f.broker
	set.StringVar(&c.DataDir, "data", "", "keep the pool's state in `DIR` (default: $ROOST_DATA, or ~/.local/state/roost)")
	set.StringVar(&c.ClusterListen, "cluster-listen", "", "be one of three servers, which the others reach at `ADDR`")
	set.StringSliceVar(&c.Peers, "peers", nil, "the servers' --cluster-listen addresses, as `ADDR,…`")
	set.StringVar(&f.secretFile, "cluster-secret-file", "", "a `FILE` with a secret that the servers share")
	set.BoolVar(&f.allowCleartext, "allow-cleartext", false, "listen, or reach an existing NATS, without TLS across a network")
	set.StringVar(&c.URL, "nats", "", "keep the log on the existing NATS at `URL[,URL…]`")
	set.StringVar(&c.CredentialsFile, "nats-creds", "", "sign in to that NATS with the credentials in `FILE`")
	set.StringVar(&c.NKeyFile, "nats-nkey", "", "sign in to that NATS with the NKey seed in `FILE`")
	set.IntVar(&c.Replicas, "nats-replicas", 0, "keep `N` copies of a new log on that NATS (default: 3 on a cluster, else 1)")
	set.StringVar(&c.TLSCert, "nats-cert", "", "show the other servers, or the existing NATS, the certificate in `FILE`")
	set.StringVar(&c.TLSKey, "nats-key", "", "the `FILE` with that certificate's key")
	set.StringVar(&c.TLSCA, "nats-ca", "", "check the other servers, or the existing NATS, against the certificates in `FILE`")
}

func (f *storeFlags) config(name string, log *slog.Logger) (c broker.Config, err error) {
	c = f.broker
	c.Name, c.Log, c.AllowCleartext = name, log, f.allowCleartext
	if c.TLSCert == "" && !f.allowCleartext && reachable(c.ClusterListen) {
		return c, fmt.Errorf("--cluster-listen %s: the log and the cluster's secret would cross the network in the clear; "+
			"use --nats-cert, --nats-key and --nats-ca, or --allow-cleartext", c.ClusterListen)
	}
	if f.secretFile != "" {
		secret, err := patient.ReadFile(context.Background(), f.secretFile)
		if err != nil {
			return c, fmt.Errorf("--cluster-secret-file: %w", err)
		}
		if c.ClusterSecret = strings.Trim(string(secret), "\ufeff \t\r\n"); c.ClusterSecret == "" {
			return c, fmt.Errorf("--cluster-secret-file: %s is empty", f.secretFile)
		}
	}
	if c.DataDir == "" {
		c.DataDir, err = datadir.Default()
	}
	return c, err
}

// reachable reports whether other machines could connect to an address. Listening tells what is wrong with a bad one.
func reachable(address string) bool {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	return address != "" && err == nil && !resolved.IP.IsLoopback()
}
