package manifest

import (
	"errors"
	"slices"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

func fileTree(name string) Tree {
	return Tree{api.FileName(name), []api.FileEntry{{Path: ".", Size: 1, Digest: events.Digest(name)}}}
}

func dirTree(name string) Tree {
	return Tree{api.FileName(name), []api.FileEntry{{Path: ".", Directory: true}, {Path: "f", Size: 1, Digest: events.Digest(name)}}}
}

func TestPlanPlacesOutputs(t *testing.T) {
	spec := &events.JobSpec{
		InitialDir: "/w", TransferOutputFiles: []string{"a/x", "b/x", "c/y", "d", "e", "z", "junk"},
		TransferOutputRemaps: map[string]string{"y": "../up", "d": "/runs/1", "e/f": "only", "z": "into/", "junk": "/dev/null"},
	}
	files, err := new(Plan).Add(0, spec, &Manifest{Trees: []Tree{
		fileTree("a/x"), fileTree("b/x"), fileTree("c/y"), dirTree("d"), dirTree("e"), fileTree("z"), fileTree("junk"),
	}})
	var got []string
	for _, file := range files {
		got = append(got, file.Dir+" "+string(file.Path))
	}
	if want := []string{"/w x", "/w x.2", "/w/../ up", "/runs/1 .", "/runs/1 f", "/w e", "/w/ only", "/w/into/ z"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("%q, %v", got, err)
	}
}

func TestPlanRefusesTreesThatTheJobCouldNotSend(t *testing.T) {
	for _, tree := range []Tree{fileTree("../x"), fileTree(".."), fileTree("/x"), fileTree("d/x"), fileTree("."), fileTree(""), dirTree("d")} {
		spec := &events.JobSpec{InitialDir: "/w", PreserveRelativePaths: true}
		if files, err := new(Plan).Add(0, spec, &Manifest{Trees: []Tree{tree}}); !errors.Is(err, ErrInvalid) {
			t.Errorf("%q: %+v, %v", tree.Name, files, err)
		}
	}
}
