submit 'executable = /bin/true' queue 'hold = true' queue
condor_wait job.log "$J.0"; echo "exit $?"; condor_wait -num 1 job.log; echo "exit $?"
condor_wait -wait 1 job.log; echo "exit $?"
condor_rm "$J.1" >/dev/null; condor_wait job.log; echo "exit $?"; condor_wait none.log 2>/dev/null; echo "exit $?"
