package submitfile

import "testing"

func TestTransfer(t *testing.T) {
	files := map[string]string{"a b": "", "c0": ""}
	check(t, []example{
		{
			text: `transfer_input_files = "a b,, c$(Process)," / public_input_files = d / preserve_relative_paths = true`, files: files,
			jobs: `[{"transfer_input_files":["a b","c0","d"],"preserve_relative_paths":true}]`, warnings: []string{"/d does not exist"},
		},
		{text: `transfer_output_remaps = "a = out/a.$(JobId) ; b\=c=d\;e;"`, jobs: `[{"transfer_output_remaps":{"a":"out/a.1.0","b=c":"d;e"}}]`},
		{
			text: `transfer_output_files = "" / queue / transfer_output_files = / queue / +TransferOutput = "" / queue`,
			jobs: `[{"no_output_files":true},{"no_output_files":null},{"no_output_files":true}]`,
		},
		{text: `transfer_output_remaps = "a"`, err: `"a" is not name = new name`},
		{text: `transfer_output_remaps = "a = osdf:///b"`, err: "osdf:///b is a URL"},
		{text: "transfer_input_files = a, osdf:///b", err: "is not an http, https or file URL"},
		{text: "should_transfer_files = NO / transfer_output_files = a", err: "job.sub:2: should_transfer_files = NO: the job also lists files"},
		{text: "should_transfer_files = always", err: "use YES, NO or IF_NEEDED"},
	})
}

func TestMissingFilesWarn(t *testing.T) {
	check(t, []example{
		{text: "executable = run / queue / queue", jobs: "[{},{}]", warnings: []string{"job.sub:2: executable: /"}},
		{text: "initialdir = d$(Process) / input = in", warnings: []string{"d0 does not exist"}},
		{text: "input = in / log = logs/$(Cluster).log", warnings: []string{"/in does not exist", "/logs does not exist"}},
		{text: "output = out/$(Process) / error = err/$(Cluster)", warnings: []string{"/out does not exist", "/err does not exist"}},
		{text: "executable = run.$$(Arch) / input = in.$(Cluster)"},
		{text: "input = in / after = 7"},
		{text: "input = in / skip_filechecks = true"},
	})
}

func TestWhenToTransferOutput(t *testing.T) {
	check(t, []example{
		{text: "when_to_transfer_output = On_Success", jobs: `[{"when_to_transfer_output":"on_success"}]`},
		{text: `+WhenToTransferOutput = "ON_EXIT_OR_EVICT"`, jobs: `[{"when_to_transfer_output":"on_exit_or_evict","attributes":null}]`},
		{text: "should_transfer_files = NO / when_to_transfer_output = NEVER", jobs: `[{"when_to_transfer_output":null}]`},
		{text: "when_to_transfer_output = ON_EVICT", err: "use ON_EXIT, ON_EXIT_OR_EVICT or ON_SUCCESS"},
	})
}
