submit 'executable = /bin/true' 'requirements = false' queue
condor_hold "$J" >/dev/null; condor_release "$J" >/dev/null; condor_rm "$J" >/dev/null
condor_wait job.log >/dev/null; sed -E 's/ \([0-9.]+\) [-0-9]+ [0-9:]+//; s/ <.*//; s/user [a-z]*/user/' job.log
