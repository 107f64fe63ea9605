package manifest

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/lazy"
)

var urlPattern = lazy.Regexp(`^[A-Za-z][\w+.-]*://`)

// IsURL reports whether a name in a spec is one, of any scheme.
func IsURL(name string) bool { return strings.Contains(name, "://") && urlPattern().MatchString(name) }

// URLs lists the inputs that a job's host fetches itself. Their Path is the URL.
func URLs(spec *events.JobSpec) (sources []Source) {
	for _, name := range spec.TransferInputFiles {
		if IsURL(name) {
			sources = append(sources, Source{Path: name, Name: urlLanding(name)})
		}
	}
	if image := spec.ContainerImage; events.KindOfImage(image) == events.URLImage && !slices.Contains(spec.TransferInputFiles, image) {
		sources = append(sources, Source{Path: image, Name: urlLanding(image), Image: true})
	}
	return sources
}

// UsesURLs reports whether the job's host fetches or sends anything by URL.
func UsesURLs(spec *events.JobSpec) bool { return spec.OutputDestination != "" || len(URLs(spec)) > 0 }

// LocalPath returns the path of a file URL. A % that begins no escape stands for itself.
func LocalPath(address string) (string, bool) {
	scheme, name, _ := strings.Cut(address, "://")
	if decoded, err := url.PathUnescape(name); err == nil {
		name = decoded
	}
	return strings.TrimPrefix(name, "localhost"), strings.EqualFold(scheme, "file")
}

// urlLanding is the last part of the URL's path, or "." for a directory's contents. As in HTCondor, it keeps its escapes.
func urlLanding(address string) string {
	_, name, _ := strings.Cut(address, "://")
	if _, local := LocalPath(address); !local {
		name, _, _ = strings.Cut(name, "#")
		name, _, _ = strings.Cut(name, "?")
	}
	if !strings.Contains(name, "/") || strings.HasSuffix(name, "/") || path.Base(name) == ".." {
		return "."
	}
	return path.Base(name)
}

// CheckURL refuses one that no host could fetch or send to.
func CheckURL(address string) error {
	scheme, rest, _ := strings.Cut(address, "://")
	if !IsURL(address) || !slices.Contains([]string{"http", "https", "file"}, strings.ToLower(scheme)) {
		return fmt.Errorf("%.200q is not an http, https or file URL, which are the kinds that Roost transfers", address)
	}
	// What a macro of the slot stands for is not known yet.
	late := strings.Contains(address, "$$(")
	if name, local := LocalPath(address); local {
		if !path.IsAbs(name) && !late {
			return fmt.Errorf("%.200q does not name a path of the job's host; write file:///path", address)
		}
		return nil
	}
	if authority, _, _ := strings.Cut(rest, "/"); strings.Contains(authority, "@") {
		return errors.New("a URL must have no user or password, since all users can read a job's spec; let the job make that transfer")
	}
	if parsed, err := url.Parse(address); !late && (err != nil || parsed.Hostname() == "") {
		return fmt.Errorf("%.200q is not a valid URL", address)
	}
	return nil
}

// CheckInputURL is [CheckURL] for an input, which needs a name.
func CheckInputURL(address string) error {
	if err := CheckURL(address); err != nil {
		return err
	}
	if _, local := LocalPath(address); !local && urlLanding(address) == "." && !strings.Contains(address, "$$(") {
		return fmt.Errorf("%.200q does not end in the name of a file", address)
	}
	return nil
}
