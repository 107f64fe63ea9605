package hostapi

import (
	"bytes"
	"strconv"
	"strings"
)

// usualLines are in most jobs' ads, and make up over half of one. A packed ad
// names them by position, so an agent of another release must have the same list.
var usualLines = [...]string{
	`MyType = "Job"`, `WhenToTransferOutput = "ON_EXIT"`, "JobUniverse = 5", "MinHosts = 1", "MaxHosts = 1",
	"RequestCpus = 1", "RequestMemory = 128", "RequestDisk = 0", "RequestGPUs = 0", "Requirements = true", "Rank = 0.0", "JobPrio = 0",
	`ShouldTransferFiles = "IF_NEEDED"`, "TransferExecutable = true", "StreamOut = false", "StreamErr = false",
	"JobStatus = 1", "JobStatus = 2", "ServerTime = time()", `GlobalJobId = strcat("roost#", ClusterId, ".", ProcId, "#", QDate)`,
	"CurrentHosts = 0", "CurrentHosts = 1", "CpusProvisioned = 1", "MemoryProvisioned = 128", "GPUsProvisioned = 0",
	"RemoteWallClockTime = 0.0", "CumulativeSlotTime = 0.0", "CumulativeSuspensionTime = 0",
	"CommittedTime = 0", "CommittedSlotTime = 0.0", "CommittedSuspensionTime = 0",
	"RemoteUserCpu = 0.0", "RemoteSysCpu = 0.0", "CumulativeRemoteUserCpu = 0.0", "CumulativeRemoteSysCpu = 0.0",
	"BytesSent = 0.0", "BytesRecvd = 0.0", "NumShadowExceptions = 0",
	"NumJobStarts = 0", "NumShadowStarts = 0", "NumJobMatches = 0", "JobRunCount = 0",
	"NumJobStarts = 1", "NumShadowStarts = 1", "NumJobMatches = 1", "JobRunCount = 1",
	"NumJobCompletions = 0", "NumHolds = 0", "NumSystemHolds = 0", "NumVacates = 0", "NumJobCoolDowns = 0", "TotalSuspensions = 0",
	`TargetType = "Machine"`, `In = "/dev/null"`, `Out = "/dev/null"`, `Err = "/dev/null"`, "LeaveJobInQueue = false", "ExitBySignal = false",
}

var usualBits = func() map[string]uint64 {
	bits := map[string]uint64{}
	for i, line := range usualLines {
		bits[line+"\n"] = 1 << i
	}
	return bits
}()

// PackAd shortens an ad, an attribute to a line, for [Task.JobAd]. It overwrites text.
// What follows the last newline is the set of its usual lines, in hexadecimal.
func PackAd(text []byte) string {
	var usual uint64
	packed := text[:0]
	for line := range bytes.Lines(text) {
		if bit, ok := usualBits[string(line)]; ok {
			usual |= bit
		} else {
			packed = append(packed, line...)
		}
	}
	return string(strconv.AppendUint(packed, usual, 16))
}

// UnpackAd returns the lines that [PackAd] was given, with the usual ones last.
func UnpackAd(packed string) []byte {
	end := strings.LastIndexByte(packed, '\n') + 1
	text := append(make([]byte, 0, end+1024), packed[:end]...)
	usual, _ := strconv.ParseUint(packed[end:], 16, 64) // 0 where there is none
	for i, line := range usualLines {
		if usual&(1<<i) != 0 {
			text = append(append(text, line...), '\n')
		}
	}
	return text
}
