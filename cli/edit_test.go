package cli

import (
	"strings"
	"testing"
)

func TestEditTakesBothSpellings(t *testing.T) {
	for settings, want := range map[string]string{
		"request_memory=2G|Priority = -3":                       `{"request_memory_mb":2048,"priority":-3}`,
		"request_memory_mb=2048|RequestCpus=2":                  `{"request_cpus":2,"request_memory_mb":2048}`,
		"request_memory=2*MemoryUsage":                          `{"request_memory_expr":"2*MemoryUsage"}`,
		"request_disk=0|request_gpus=0":                         `{"request_disk_kb":0,"request_gpus":0}`,
		`arguments="a 'b c'"`:                                   `{"arguments":["a","b c"]}`,
		`arguments=["a","b c"]`:                                 `{"arguments":["a","b c"]}`,
		"arguments=|concurrency_limits=":                        `{"arguments":[],"concurrency_limits":{}}`,
		"concurrency_limits=license1:2":                         `{"concurrency_limits":{"license1":2}}`,
		`+Project="moon"|MY.Old=`:                               `{"attributes":{"Old":"","Project":"\"moon\""}}`,
		"requirements=Memory >= 4|batch_name=":                  `{"requirements":"Memory >= 4","batch_name":""}`,
		"allowed_execute_duration=60|stdout=/o":                 `{"output":"/o","allowed_execute_duration_s":60}`,
		`+JobPrio=2|MY.Out="o.$(Process)"`:                      `{"output":"o.$(Process)","priority":2}`,
		"+MinHosts=2|request_fpga=2|request_tape=0":             `{"machine_count":2,"resources":{"fpga":2,"tape":0}}`,
		`environment="A=1 B='x y'"|transfer_input_files=a, b`:   `{"environment":{"A":"1","B":"x y"},"transfer_input_files":["a","b"]}`,
		`transfer_output_files=""|transfer_output_remaps="a=b"`: `{"no_output_files":true,"transfer_output_remaps":{"a":"b"}}`,
		"output=o.$(procid)|error=e.$(ClusterId)":               `{"output":"o.$(Process)","error":"e.$(Cluster)"}`,
		"initialdir=/a|machine_count=3":                         `{"initial_dir":"/a","machine_count":3}`,
	} {
		edit, err := parseEdit(strings.Split(settings, "|"))
		if got, _ := encode(edit); err != nil || string(got) != want {
			t.Errorf("%s: got %s, %v; want %s", settings, got, err, want)
		}
	}
}

func TestEditNamesWhatItRefuses(t *testing.T) {
	for setting, want := range map[string]string{
		"request_memroy=2G":     "request_memory",
		"request_memory=2 GiG":  `unknown unit "GiG"`,
		"request_memory_mb=2G":  "request_memory_mb",
		"log=job.log":           "log cannot be edited",
		"+JobUniverse=5":        "+JobUniverse cannot be edited",
		"priority":              "not name=value",
		"prio=1\nqueue":         "not one name=value",
		"arguments=$(x) --fast": "$(x) has no value",
		"output=o.$(Item)":      "$(Item) has no value",
		"output=o.$(ItemIndex)": "$(ItemIndex) has no value",
		"output=o.$(step)":      "$(step) has no value",
		"colour=red":            "colour",
		"request_cpus=1.5 cows": "request_cpus",
	} {
		if _, err := parseEdit([]string{setting}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q in it", setting, err, want)
		} else {
			t.Log(err)
		}
	}
}
