submit 'executable = /bin/true' 'hold = true' queue
condor_q "$J" -af:lng In Out Err JobUniverse JobPrio RequestCpus MinHosts MaxHosts CurrentHosts NumJobStarts LeaveJobInQueue \
  HoldReasonCode ExitBySignal RemoteWallClockTime RemoteUserCpu Rank TargetType CommittedTime TotalSuspensions
condor_rm "$J" >/dev/null
