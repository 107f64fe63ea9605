package api

import (
	"io/fs"
	"net/url"

	"github.com/roost-sched/roost/events"
)

// FileName is a path with slashes. It may hold any bytes, so its text is
// percent-encoded like the path of a URL.
type FileName string

// MarshalText implements [encoding.TextMarshaler].
func (n FileName) MarshalText() ([]byte, error) {
	return []byte((&url.URL{Path: string(n)}).EscapedPath()), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (n *FileName) UnmarshalText(text []byte) error {
	name, err := url.PathUnescape(string(text))
	*n = FileName(name)
	return err
}

// FileEntry is a file or a directory that travels.
type FileEntry struct {
	Path      FileName      `json:"path" doc:"Relative, and percent-encoded."`
	Directory bool          `json:"directory,omitempty"`
	Mode      fs.FileMode   `json:"mode" doc:"The permission bits."`
	Size      int64         `json:"size,omitempty"`
	Digest    events.Digest `json:"sha256,omitempty" doc:"An empty file has none."`
	Link      FileName      `json:"link,omitempty" doc:"The target of a symlink. Only a container's image has any."`
}

// OutputFile is one of a job's outputs, and where it belongs.
type OutputFile struct {
	FileEntry
	Dir      string `json:"dir" doc:"The directory that the path must not leave. It is relative if the job has no initial_dir."`
	Remapped bool   `json:"remapped,omitempty" doc:"A remap names dir, which is made if it is missing."`
	Node     int    `json:"node,omitempty"`
	Unlisted bool   `json:"unlisted,omitempty" doc:"The job did not ask for it. It was kept because a listed output, or the output_destination, failed."`
}

// Outputs answers GET /v1/jobs/{id}/outputs.
type Outputs struct {
	Items []OutputFile `json:"items"`
}
