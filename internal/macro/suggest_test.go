package macro

import "testing"

func TestSuggest(t *testing.T) {
	known := []string{"request_memory", "request_cpus", "request_gpus", "log", "Output"}
	for name, want := range map[string]string{
		"request_memroy": "request_memory", "REQUESTMEMORY": "request_memory", "request_gpu": "request_gpus",
		"outptu": "Output", "dog": "", "request_disk": "", "": "",
	} {
		if got := Suggest(name, known); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}
