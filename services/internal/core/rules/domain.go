package rules

import (
	"slices"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// joinWithin is a join that its token allows.
func (tx *Tx) joinWithin(by Caller, tokenDomain string, join *Join) error {
	h := tx.State.Host(join.Host)
	if err := tx.checkDomain(by, tokenDomain, h, join); err != nil {
		return err
	}
	otherAccount := h != nil && h.Ad.Account != join.Ad.Account
	err := tx.join(join)
	if err == nil && otherAccount {
		tx.concludeStranded()
	}
	return err
}

// checkDomain keeps an agent from choosing whose files it gets. Its domain is that of its token, or else the one that its host has.
func (tx *Tx) checkDomain(by Caller, tokenDomain string, h *projection.Host, join *Join) error {
	named := join.Ad.FilesystemDomain
	switch {
	case by.Role != events.RoleAgent || tokenDomain == named:
		return nil
	case tokenDomain != "":
		return refuse(Forbidden, "the token is for the filesystem domain %q, not %.200q; set FILESYSTEM_DOMAIN to that", tokenDomain, named)
	case h == nil || h.Ad.FilesystemDomain == named || tx.renamed(h, &join.Ad):
		return nil
	}
	return refuse(Forbidden, "%s is in the filesystem domain %q; to move it to %.200q, an admin makes it a token with: roost token create %s --role agent --domain DOMAIN",
		h.Name, h.Ad.FilesystemDomain, named, h.Name)
}

// renamed reports a machine that shares no files and has another name, as a
// container does each time that it is made. Nobody's files may be in the new domain.
func (tx *Tx) renamed(h *projection.Host, ad *events.HostAd) bool {
	domain := ad.FilesystemDomain
	if h.Ad.FilesystemDomain != h.Ad.Machine || domain != ad.Machine || domain == tx.State.Config.FilesystemDomain {
		return false
	}
	for side := range tx.State.OwedSides() {
		if side.FilesystemDomain == domain {
			return false
		}
	}
	return !slices.ContainsFunc(tx.State.Hosts(), func(other *projection.Host) bool { return other.Ad.FilesystemDomain == domain })
}
