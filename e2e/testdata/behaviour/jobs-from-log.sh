submit 'executable = /bin/false' queue 'hold = true' queue
condor_wait job.log "$J.0" >/dev/null
condor_history -userlog job.log -af ProcId JobStatus ExitCode | sort
condor_rm "$J.1" >/dev/null; condor_wait job.log >/dev/null; condor_history -userlog job.log -af ProcId JobStatus | sort
