package macro

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// ReadFile reads a file. If it cannot be opened, the error is an [fs.PathError] without a place.
func (r *Reader) ReadFile(path string) error {
	text, err := r.load(path)
	if err != nil {
		return err
	}
	return r.ReadString(path, text)
}

// Include reads a file, or the output of a command that ends in "|". If it is
// optional, a missing file or a failed command counts as empty.
func (r *Reader) Include(source string, optional bool) error {
	var text string
	var err error
	command, isCommand := strings.CutSuffix(source, "|")
	switch {
	case !isCommand:
		text, err = r.load(source)
	case r.Run == nil:
		return fmt.Errorf("cannot include the output of %q: commands are not run here; include a file that holds it", Excerpt(command))
	default:
		text, err = r.Run(strings.TrimSpace(command))
	}
	if err != nil {
		if !optional || !isCommand && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("cannot include %s: %w", Excerpt(source), err)
		}
		text = ""
	}
	return r.ReadString(source, text)
}

// Path returns where the reader looks for a file.
func (r *Reader) Path(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.Dir, path)
}

func (r *Reader) load(path string) (string, error) {
	open := r.Open
	if open == nil {
		open = func(path string) (io.ReadCloser, error) { return os.Open(path) }
	}
	file, err := open(r.Path(path))
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := ReadText(file)
	if errors.Is(err, errFileTooLarge) {
		return "", &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return text, err
}

// include reads "include [ifexist] [command [into FILE]] : SOURCE". A cache file
// is read where it exists, and never written.
func (r *Reader) include(s Statement) error {
	errSyntax := errors.New("expected include [ifexist] [command [into FILE]] : SOURCE")
	options, source, _ := cutOutsideParens(s.Rest, ':')
	options, err := r.Table.Expand(options, s.Pos)
	if err != nil {
		return err
	}
	if source, err = r.Table.Expand(source, s.Pos); err != nil {
		return err
	}
	take := func(keyword string) bool {
		word, rest := firstWord(strings.TrimSpace(options))
		if !strings.EqualFold(word, keyword) {
			return false
		}
		options = rest
		return true
	}
	optional, isCommand := take("ifexist") || take("ifexists"), take("command")
	if isCommand && take("into") {
		if cached, err := r.load(options); err == nil {
			return r.ReadString(options, cached)
		}
		options = ""
	}
	if source = strings.TrimSpace(source); strings.TrimSpace(options) != "" || source == "" && !optional {
		return errSyntax
	}
	if source == "" {
		return nil
	}
	if isCommand {
		source = strings.TrimSuffix(source, "|") + "|"
	}
	return r.Include(source, optional)
}
