script run 'tr a-z A-Z; echo problem >&2; echo end'
echo given >in; echo stale >both
submit 'executable = run' 'should_transfer_files = YES' 'input = in' 'output = both' 'error = both' queue
await settled; cat both
