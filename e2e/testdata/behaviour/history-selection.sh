submit 'executable = /bin/sh' "arguments = \"-c 'exit \$(Process)'\"" 'queue 3'
all_there() { [[ $(condor_history "$J" -af ProcId | wc -l) == 3 ]]; }
await all_there
condor_history "$J" -constraint 'ExitCode > 0' -af ProcId | sort; condor_history "$J" -match 2 -af Owner | wc -l
condor_history "$J.0" "$J.2" -af ExitCode | sort; condor_history -scanlimit 1 -af Owner | wc -l; condor_history 987654 -af Owner; echo "exit $?"
