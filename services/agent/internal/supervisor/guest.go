package supervisor

import "os"

// Visit is the call that starts a guest: a command whose stdin, stdout and stderr
// are copies of the files, and which does not keep its family from ending.
// Its Output calls bring only its exit.
func Visit(name string, command *Command, files [3]*os.File) *Call {
	return &Call{Name: name, Start: command, files: files[:]}
}

func (s *server) startGuest(f *family, c *Call, r *remote, files []int) error {
	pid, err := s.spawn(f, c.Start, files)
	if err == nil {
		f.roots[pid].guest = true
		f.addRemote(c.Name, pid, r)
	}
	return err
}
