script run 'kill -TERM $$'
submit 'executable = run' queue
await settled; attr JobStatus ExitBySignal ExitSignal ExitCode; grep -A2 '^005' job.log | tail -2
