submit 'executable = /bin/true' 'requirements = false' queue
condor_hold -reason 'bad input' -subcode 12 "$J" >/dev/null; attr HoldReasonCode HoldReasonSubCode; attr HoldReason | cut -d'(' -f1
condor_release "$J" >/dev/null; attr JobStatus HoldReasonCode LastHoldReasonCode LastHoldReasonSubCode NumHolds
condor_rm "$J" >/dev/null
