package joblog

import (
	"strings"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

// The columns are where HTCondor 23.9.6 has them.
func TestAnAttemptsEndTellsWhatItUsed(t *testing.T) {
	asked := events.Resources{CPUs: 2, Memory: 256}.With("fpga", 1)
	entry := api.JobLogEntry{Code: api.LogTerminated, JobLogDetail: api.JobLogDetail{
		RunUsage:  events.Usage{UserCPU: 20, SystemCPU: 5.5, PeakMemory: 142, BytesReceived: 125},
		Resources: &api.JobLogResources{Requested: asked, Allocated: asked.With(events.ResourceDisk, 2048), Runtime: 17},
	}}
	text := string(Format(nil, &entry))
	for _, want := range []string{
		" Image size of job updated: 145408\n\t142  -  MemoryUsage of job (MB)\n\t145408  -  ResidentSetSize of job (KB)\n...\n005 ",
		"\t125  -  Run Bytes Received By Job\n",
		"\tPartitionable Resources :    Usage  Request Allocated \n" +
			"\t   Cpus                 :     1.50        2         2 \n" +
			"\t   Disk (KB)            :                 0      2048 \n" +
			"\t   fpga                 :                 1         1 \n" +
			"\t   Memory (MB)          :      142      256       256 \n" +
			"\t   TimeExecute (s)      :       17                    \n...\n",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("%s\nis not in\n%s", want, text)
		}
	}
}
