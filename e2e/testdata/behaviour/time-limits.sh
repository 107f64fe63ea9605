submit 'executable = /bin/sleep' 'arguments = 300' 'should_transfer_files = YES' 'allowed_execute_duration = 1' queue
await status_is 5; attr HoldReasonCode; condor_rm "$J" >/dev/null
