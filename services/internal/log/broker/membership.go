package broker

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/log/broker/natsdir"
)

// What a data directory may belong to, as its membership file says it.
const (
	onItsOwn   = "a server on its own"
	inACluster = "the server %q of a cluster"
)

func (n *node) membershipFile() string { return filepath.Join(n.dir.Path, "membership") }

// memberKey names a mark that outweighs the file, which has no checksum.
func memberKey(member string) string { return "member/" + string(events.DigestOf([]byte(member))) }

// belongsTo returns what the directory was made for, if that is known.
func (n *node) belongsTo() (string, error) {
	if n.dir.Marks.Has(memberKey(n.member)) {
		return n.member, nil
	}
	was, err := os.ReadFile(n.membershipFile())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	var name string
	_, _ = fmt.Sscanf(string(was), inACluster, &name)
	switch replicated := n.dir.HasGroup(natsdir.MetaGroup); {
	case string(was) == onItsOwn || string(was) == fmt.Sprintf(inACluster, name):
		return string(was), nil
	case replicated && !n.dir.Clustered:
		return "a server of a cluster", nil
	case !replicated && n.dir.HasLog():
		return onItsOwn, nil
	}
	return "", nil
}

// checkMembership keeps a store to the way it was made. NATS deletes streams
// that its cluster does not know, and a replica run alone would fork the log.
func (n *node) checkMembership() error {
	was, err := n.belongsTo()
	if err != nil {
		return err
	}
	if was != "" && was != n.member {
		return fmt.Errorf("the data directory %s belongs to %s, and this is %s: start it as before, or move the pool with roost backup and roost restore",
			n.dataDir(), was, n.member)
	}
	return n.noteMembership()
}

func (n *node) noteMembership() error {
	if err := os.MkdirAll(n.dir.Path, 0o700); err != nil {
		return err
	}
	if was, _ := os.ReadFile(n.membershipFile()); string(was) != n.member {
		if err := os.WriteFile(n.membershipFile(), []byte(n.member), 0o600); err != nil {
			return err
		}
	}
	n.dir.Marks.Update(memberKey(n.member), func(*natsdir.Mark) {})
	return nil
}
