package launcher

import (
	"bytes"
	"context"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"
)

// Origin describes the node that a command comes from.
type Origin struct {
	Hostname  string       `json:"hostname,omitempty"`
	Addresses []netip.Addr `json:"addresses,omitempty"`
	// Portal is the path that the gang's hosts have in common, if the node has one.
	Portal Portal `json:"portal,omitzero"`
}

func localOrigin(portal Portal) Origin {
	origin := Origin{Portal: portal}
	origin.Hostname, _ = os.Hostname() // without it no command is rewritten
	for _, network := range localNetworks() {
		origin.Addresses = append(origin.Addresses, network.Addr())
	}
	return origin
}

// localNetworks are the host's IPv4 addresses, but for loopback, with their prefix lengths.
func localNetworks() []netip.Prefix {
	var networks []netip.Prefix
	var addresses []net.Addr
	interfaces, _ := net.Interfaces() // then there are none to choose from
	for _, i := range interfaces {
		if own, err := i.Addrs(); err == nil && i.Flags&net.FlagUp != 0 {
			addresses = append(addresses, own...)
		}
	}
	for _, address := range addresses {
		if p, err := netip.ParsePrefix(address.String()); err == nil && p.Addr().Is4() && !p.Addr().IsLoopback() {
			networks = append(networks, p)
		}
	}
	return networks
}

// networkVariables let the nodes on a machine without a network reach each other.
// Open MPI takes them for separate hosts, between which it will not use loopback.
func (o *Origin) networkVariables(env []string) []string {
	chosen := slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "OMPI_MCA_btl_tcp_if_") })
	if len(o.Addresses) > 0 || chosen {
		return nil
	}
	return []string{"OMPI_MCA_btl_tcp_if_exclude=sppp"}
}

// readdress mends the command of an MPICH proxy, which calls mpirun back by a
// hostname that other hosts may not know.
func (o *Origin) readdress(ctx context.Context, line []byte) []byte {
	const option = " --control-port "
	byName := []byte(option + o.Hostname + ":")
	if len(o.Addresses) == 0 || !bytes.Contains(line, byName) {
		return line
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	resolved, _ := net.DefaultResolver.LookupNetIP(ctx, "ip4", o.Hostname)
	return bytes.Replace(line, byName, []byte(option+choose(o.Addresses, resolved, localNetworks()).String()+":"), 1)
}

// choose picks the address at which to reach a host. An address that both hosts
// have, such as that of Docker's bridge, leads there only if they are one.
func choose(theirs, resolved []netip.Addr, own []netip.Prefix) netip.Addr {
	merit := func(a netip.Addr) int {
		switch {
		case slices.ContainsFunc(own, func(p netip.Prefix) bool { return p.Addr() == a }):
			return 0
		case slices.ContainsFunc(resolved, func(r netip.Addr) bool { return r.Unmap() == a }):
			return 3
		case slices.ContainsFunc(own, func(p netip.Prefix) bool { return p.Contains(a) }):
			return 2
		}
		return 1
	}
	return slices.MaxFunc(theirs, func(a, b netip.Addr) int { return merit(a) - merit(b) })
}
