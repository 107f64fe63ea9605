submit 'executable = /bin/true' 'hold = true' 'priority = 5' 'queue 2'
condor_prio +3 "$J.0"; condor_prio -2 "$J"; condor_q "$J" -af JobPrio
condor_prio -p 10 "$J"; condor_q "$J" -af JobPrio
condor_rm "$J" >/dev/null
