submit 'executable = /bin/true' 'requirements = false' 'periodic_hold = JobStatus == 1' queue
await status_is 5; attr HoldReasonCode HoldReasonSubCode
condor_qedit "$J" PeriodicRemove 'JobStatus == 5' >/dev/null; await left_queue; attr JobStatus
