submit 'executable = /bin/true' 'hold = true' '+Size = $(Process)' 'queue 2'
for flag in -long -long:json -long:new -long:xml; do condor_q "$J" $flag -attributes Size; done
condor_rm "$J" >/dev/null; await left_queue
condor_history "$J.1" -jsonl -attributes Size,ProcId
