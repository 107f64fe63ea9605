package command

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/patient"
	"github.com/roost-sched/roost/services/internal/log/broker"
	"github.com/roost-sched/roost/services/internal/passwd"
)

// service is one of the services that a server can run.
type service = string

const (
	controllerService service = "controller"
	dedicatedService  service = "dedicated"
	gatewayService    service = "gateway"
)

// serverFlags describe a server, for "roost server" and "roost up".
type serverFlags struct {
	set            *pflag.FlagSet
	store          storeFlags
	name           string
	listen, socket string
	configFile     string
	services       []service
	cert, key      string
	// withAgent says that the process also runs jobs.
	withAgent bool
	// broker is set by complete.
	broker broker.Config
}

func (f *serverFlags) register(set *pflag.FlagSet) {
	f.set = set
	f.store.register(set)
	set.StringVar(&f.listen, "listen", "127.0.0.1:9620", "serve the API at `ADDR`; port 0 picks one")
	set.StringVar(&f.socket, "socket", "", "serve local users, without tokens, at `PATH`; empty for none (default: in the data directory)")
	set.StringVar(&f.configFile, "config", "", "the config `FILE`; SIGHUP reads it again")
	set.StringSliceVar(&f.services, "services", []service{controllerService, dedicatedService, gatewayService}, "the services to run")
	set.StringVar(&f.cert, "tls-cert", "", "serve the API over TLS, with the certificate chain in `FILE`")
	set.StringVar(&f.key, "tls-key", "", "the certificate's key `FILE`")
	set.StringVar(&f.name, "name", "", "this machine's `NAME` in the pool (default: its host name)")
}

func (f *serverFlags) runs(s service) bool { return slices.Contains(f.services, s) }

// alone reports whether no other server shares the log.
func (f *serverFlags) alone() bool { return f.broker.URL == "" && f.broker.ClusterListen == "" }

// socketMode keeps other accounts out of a personal pool, whose jobs all run as its owner.
// A server is personal unless it was given a place for its socket, or is a service's with one for its data.
func (f *serverFlags) socketMode() fs.FileMode {
	self := passwd.Account{UID: uint32(os.Geteuid())}
	shared := f.set.Changed("socket") || self.System() && (f.set.Changed("data") || os.Getenv("ROOST_DATA") != "")
	if self.UID != 0 && (f.withAgent || !shared) {
		return 0o600
	}
	return 0o666
}

// complete checks the flags, and fills in their defaults.
func (f *serverFlags) complete(log *slog.Logger) (err error) {
	if f.name == "" {
		if f.name, err = os.Hostname(); err != nil {
			return err
		}
	}
	if f.broker, err = f.store.config(f.name, log); err != nil {
		return err
	}
	if f.broker.DataDir, err = filepath.Abs(f.broker.DataDir); err != nil {
		return err
	}
	return f.checkServices()
}

func (f *serverFlags) checkServices() error {
	for _, s := range f.services {
		if s != controllerService && s != dedicatedService && s != gatewayService {
			return fmt.Errorf("--services: there is no service %q; use controller, dedicated or gateway", s)
		}
	}
	switch {
	case len(f.services) == 0:
		return errors.New("--services: name at least one of controller, dedicated and gateway")
	case f.alone() && (!f.runs(controllerService) || !f.runs(gatewayService)):
		return errors.New("--services: a server on its own needs both controller and gateway; to run them apart, share a log with --nats or --cluster-listen")
	case (f.cert == "") != (f.key == ""):
		return errors.New("--tls-cert and --tls-key go together")
	case f.runs(gatewayService) && f.cert == "" && !f.store.allowCleartext && reachable(f.listen):
		return fmt.Errorf("--listen %s: tokens would cross the network in the clear; use --tls-cert and --tls-key, or --allow-cleartext", f.listen)
	}
	return nil
}

// candidate is the name under which this server stands for election. Servers
// on one machine differ in their data directories.
func (f *serverFlags) candidate() string {
	if f.broker.URL == "" || f.set.Changed("name") {
		return f.broker.Name
	}
	return f.broker.Name + "-" + string(events.DigestOf([]byte(f.broker.DataDir))[:6])
}

// tls returns the API's TLS configuration, or nil.
func (f *serverFlags) tls() (*tls.Config, error) {
	if f.cert == "" {
		return nil, nil
	}
	certificate, err := patient.Within(patient.Reading, func() (tls.Certificate, error) { return tls.LoadX509KeyPair(f.cert, f.key) })
	if err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}, nil
}
