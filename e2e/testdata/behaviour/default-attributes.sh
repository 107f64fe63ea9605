submit 'executable = /bin/true' 'hold = true' queue
for name in In Out Err JobUniverse JobPrio RequestCpus MinHosts MaxHosts CurrentHosts NumJobStarts \
  LeaveJobInQueue HoldReason HoldReasonCode ExitBySignal RemoteWallClockTime RemoteUserCpu Rank TargetType CommittedTime TotalSuspensions; do
  echo "$name $(attr "$name")"
done
condor_rm "$J" >/dev/null
