package submitfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/roost-sched/roost/internal/macro"
)

// disk is all that a description can reach outside itself: files and commands.
type disk struct {
	dir     string
	environ []string
	// root is set when the description is confined to dir.
	root *os.Root
}

func openDisk(opts Options) (*disk, error) {
	dir, err := filepath.Abs(opts.Dir)
	d := &disk{dir: dir, environ: opts.Environ}
	if err == nil && opts.Confined {
		d.root, err = os.OpenRoot(dir)
	}
	return d, err
}

func (d *disk) close() {
	if d.root != nil {
		_ = d.root.Close() // It was only read.
	}
}

// path makes name absolute.
func (d *disk) path(name string) string { return under(d.dir, name) }

func under(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

func (d *disk) inRoot(name string) string {
	return strings.TrimPrefix(d.path(name)+"/.", d.dir+"/")
}

func (d *disk) open(name string) (*os.File, error) {
	if d.root != nil {
		return d.root.Open(filepath.Clean(d.inRoot(name)))
	}
	return os.Open(d.path(name))
}

func (d *disk) stat(name string) (fs.FileInfo, error) {
	if d.root != nil {
		return d.root.Stat(filepath.Clean(d.inRoot(name)))
	}
	return os.Stat(d.path(name))
}

func (d *disk) read(name string) (string, error) {
	file, err := d.open(name)
	if err != nil {
		return "", withoutPath(err)
	}
	defer file.Close()
	text, err := macro.ReadText(file)
	return text, withoutPath(err)
}

// withoutPath leaves the cause alone, for a message that names the file itself.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// run returns what a command prints. As in HTCondor, no shell reads the command.
func (d *disk) run(command string) (string, error) {
	if d.root != nil {
		return "", errors.New("commands are not run here")
	}
	if !strings.HasPrefix(command, `"`) {
		command = quoteDoubled(command)
	}
	words, err := splitQuoted(command)
	if err != nil {
		return "", err
	}
	if len(words) == 0 {
		return "", errors.New("the command is empty")
	}
	if _, err := exec.LookPath(words[0]); err != nil {
		words[0] = d.path(words[0])
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Dir, cmd.Env = d.dir, append([]string{}, d.environ...)
	return output(cmd, stop)
}

func output(cmd *exec.Cmd, stop func()) (string, error) {
	var complaint firstBytes
	cmd.Stderr = &complaint
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", err
	}
	text, readErr := macro.ReadText(stdout)
	if readErr != nil {
		stop()
		_ = stdout.Close() // Ends the command's children too, at their next write.
	}
	if err := cmd.Wait(); err != nil && readErr == nil {
		return "", errors.New(strings.TrimSuffix(fmt.Sprintf("%v: %s", err, bytes.TrimSpace(complaint)), ": "))
	}
	return text, readErr
}

// firstBytes keeps the start of what is written to it.
type firstBytes []byte

func (b *firstBytes) Write(p []byte) (int, error) {
	const most = 500
	*b = append(*b, p[:min(len(p), most-len(*b))]...)
	return len(p), nil
}
