package events

import "testing"

func TestImageNames(t *testing.T) {
	for image, want := range map[string]string{
		"docker://debian":                   "docker.io/library/debian:latest",
		"python:3.12":                       "docker.io/library/python:3.12",
		"docker://lab/solver":               "docker.io/lab/solver:latest",
		"docker://localhost/x":              "localhost/x:latest",
		"127.0.0.1:5000/a/b:v1":             "127.0.0.1:5000/a/b:v1",
		"docker://quay.io/a:1@sha256:0123f": "quay.io/a@sha256:0123f",
	} {
		if got, ok := ParseImageReference(image); !ok || got.String() != want || KindOfImage(image) != RegistryImage {
			t.Errorf("%s is %s (%t), of kind %d; want the registry's %s", image, got, ok, KindOfImage(image), want)
		}
	}
	for _, image := range []string{"a.sif", "tool:1.sif", "root", "images/root/", "./debian:12", "/cvmfs/debian:12"} {
		if KindOfImage(image) != PathImage {
			t.Errorf("%s is not taken for a path", image)
		}
	}
}
