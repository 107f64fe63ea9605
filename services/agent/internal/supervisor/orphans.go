package supervisor

import (
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// adopt gives each new orphan to its family, and kills one that has none to live in.
func (s *server) adopt() {
	for _, pid := range s.listOrphans() {
		if _, known := s.children[pid]; known {
			continue
		}
		f := s.familyOf(pid)
		s.children[pid] = &child{family: f}
		if f != nil {
			f.roots[pid] = s.children[pid]
		}
		if f == nil || f.dying {
			killWithGroup(pid)
		}
	}
}

// listOrphans may list other children too.
func (s *server) listOrphans() []int {
	if s.orphans < 0 {
		return children(os.Getpid())
	}
	var text strings.Builder
	for {
		n, _ := unix.Pread(s.orphans, s.buffer, int64(text.Len()))
		text.Write(s.buffer[:max(n, 0)])
		// The kernel fills a page before it stops short of the end.
		if n < len(s.buffer)/2 {
			return parsePIDs(strings.Fields(text.String()))
		}
	}
}

func (s *server) familyOf(pid int) *family {
	// Another user's process can copy a mark, but must not be charged to its family.
	id, marked := s.brand.read(pid)
	if f := s.families[id]; marked && f != nil && (f.uid == 0 || f.uid == int64(statusOf(pid).UIDs[0])) {
		return f
	}
	for _, f := range s.families {
		if f.cgroup != nil && f.cgroup.holds(pid) {
			return f
		}
	}
	session, _ := unix.Getsid(pid)
	if leader := s.children[session]; leader != nil {
		return leader.family
	}
	return nil
}

func (s *server) members(f *family) []int {
	s.adopt()
	return withDescendants(slices.Collect(maps.Keys(f.roots)))
}

// holds goes up from the process, since a list of children can miss one while others come and go.
func (s *server) holds(f *family, pid int) bool {
	s.adopt()
	for ; pid > 1; pid = statOf(pid).PPID {
		if c, ok := s.children[pid]; ok {
			return c.family == f
		}
	}
	return false
}
