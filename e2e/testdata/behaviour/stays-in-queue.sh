submit 'executable = /bin/false' 'leave_in_queue = JobStatus == 4 && ExitCode != 0' queue
await status_is 4; condor_q "$J" -af JobStatus ExitCode; condor_q "$J" -totals | grep query
condor_rm "$J" >/dev/null; await left_queue; echo gone
