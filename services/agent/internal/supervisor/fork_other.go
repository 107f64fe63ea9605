//go:build !amd64

package supervisor

// start returns the pid of a child that is on its way to becoming the command.
func (p *plan) start(group *cgroup) (int, error) { return p.startCopy(group) }
