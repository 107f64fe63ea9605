J=$(printf 'executable = /bin/true\nhold = true\n+Name = "$(prefix)-$(x)"\n' | condor_submit -terse prefix=run -batch-name sweep -append '+Extra = 1' - -queue 2 x in a,b)
echo "$J" | sed 's/[0-9]*\./J./g'; J=${J%%.*}
condor_q "$J" -af Name Extra JobBatchName; condor_rm "$J" >/dev/null
printf 'executable = /bin/true\n' | condor_submit >/dev/null 2>&1; echo "exit $?"
