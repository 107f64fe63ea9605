package config

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/roost-sched/roost/internal/lazy"
	"github.com/roost-sched/roost/internal/macro"
	"github.com/roost-sched/roost/services/internal/spawn"
)

const commandTimeout = 30 * time.Second

// sources are what a configuration is read from. Each answers once and then
// repeats itself, so that all views of a [Config] agree.
type sources struct {
	file    func(path string) (string, error)
	dir     func(path string) ([]string, error)
	command func(line string) (string, error)
	system  map[string]string
}

func localSources(dir string, environ []string) *sources {
	return &sources{
		file:    remember(readFile),
		system:  systemMacros(dir),
		dir:     remember(listFiles),
		command: remember(func(line string) (string, error) { return runCommand(line, dir, environ) }),
	}
}

func (s *sources) open(path string) (io.ReadCloser, error) {
	text, err := s.file(path)
	return io.NopCloser(strings.NewReader(text)), err
}

func remember[T any](read func(string) (T, error)) func(string) (T, error) {
	var mu sync.Mutex
	answers := map[string]func() (T, error){}
	return func(key string) (T, error) {
		mu.Lock()
		defer mu.Unlock()
		if answers[key] == nil {
			answers[key] = sync.OnceValues(func() (T, error) { return read(key) })
		}
		return answers[key]()
	}
}

func readFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := macro.ReadText(file)
	if _, named := errors.AsType[*fs.PathError](err); err != nil && !named {
		err = &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return text, err
}

// listFiles returns the names of a directory's files in order, without its subdirectories.
func listFiles(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		if info, err := os.Stat(dir + "/" + entry.Name()); err == nil && !info.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

var commandWord = lazy.Regexp(`"([^"]*)"|'([^']*)'|(\S+)`)

// runCommand returns what a command prints. No shell reads the line.
func runCommand(line, dir string, environ []string) (string, error) {
	var words []string
	for _, match := range commandWord().FindAllStringSubmatch(line, -1) {
		words = append(words, match[1]+match[2]+match[3])
	}
	if len(words) == 0 {
		return "", errors.New("there is no command before the |")
	}
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	defer cancel()
	output := &boundedBuffer{}
	cmd := spawn.Command(ctx, dir, environ, words[0], words[1:]...)
	cmd.Stdout, cmd.Stderr = output, os.Stderr
	err := spawn.Run(ctx, cmd)
	if ctx.Err() != nil {
		return "", fmt.Errorf("the command did not end within %v", commandTimeout)
	}
	text, tooLarge := macro.ReadText(&output.kept)
	if tooLarge != nil {
		return "", tooLarge
	}
	return text, err
}

// boundedBuffer stops taking bytes once it holds more than a file may.
type boundedBuffer struct{ kept bytes.Buffer }

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.kept.Len() > macro.MaxFileSize {
		return 0, io.ErrShortWrite
	}
	return b.kept.Write(p)
}
