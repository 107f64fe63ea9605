package broker

import (
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/roost-sched/roost/events"
)

const clusterReplicas = 3

// joinCluster makes the options those of a cluster's node.
func joinCluster(opts *server.Options, cfg *Config) error {
	host, port, err := splitAddress(cfg.ClusterListen)
	if err != nil {
		return fmt.Errorf("--cluster-listen: %w", err)
	}
	// NATS routes nothing until it listens for clients. None knows this token.
	opts.DontListen, opts.Host, opts.Port, opts.Authorization = false, "127.0.0.1", server.RANDOM_PORT, rand.Text()
	// A digest is safe in a URL, and NATS cannot take it for a bcrypt hash.
	password := string(events.DigestOf([]byte(cfg.ClusterSecret)))
	opts.Cluster = server.ClusterOpts{
		Name: "roost", Host: host, Port: port, Username: "roost", Password: password, NoAdvertise: true,
		// Requests keep going to a node that hangs until its route is dropped.
		PingInterval: time.Second, MaxPingsOut: 2,
	}
	opts.JetStreamMaxCatchup = 16 << 20
	for _, peer := range cfg.Peers {
		if peer = strings.TrimSpace(peer); peer == "" || slices.ContainsFunc(opts.Routes, func(u *url.URL) bool { return u.Host == peer }) {
			continue
		}
		if _, _, err := splitAddress(peer); err != nil {
			return fmt.Errorf("--peers: %w", err)
		}
		opts.Routes = append(opts.Routes, &url.URL{Scheme: "nats-route", Host: peer, User: url.UserPassword("roost", password)})
	}
	hastenElections()
	if cfg.TLSCert != "" {
		opts.Cluster.TLSConfig, err = routeTLS(cfg)
		opts.Cluster.TLSTimeout = 5
	} else if ip := net.ParseIP(host); host != "localhost" && !ip.IsLoopback() {
		cfg.Log.Warn("the cluster has no TLS: the log and the cluster secret cross the network in the clear")
	}
	return err
}

func splitAddress(address string) (host string, port int, err error) {
	host, portText, _ := net.SplitHostPort(address)
	if port, err = strconv.Atoi(portText); err != nil || port < 1 || port > 65535 {
		return "", 0, fmt.Errorf("%q is not an address such as roost1:9621", address)
	}
	return host, port, nil
}

// routeTLS has each end of a route check the other's certificate.
func routeTLS(cfg *Config) (*tls.Config, error) {
	config, err := server.GenTLSConfig(&server.TLSConfigOpts{CertFile: cfg.TLSCert, KeyFile: cfg.TLSKey, CaFile: cfg.TLSCA, Verify: true})
	if err != nil {
		return nil, fmt.Errorf("the cluster's TLS: %w", err)
	}
	config.RootCAs = config.ClientCAs
	return config, nil
}
