submit 'executable = /bin/true' 'hold = true' '+R = 2.75' '+I = 7' '+S = "text"' '+B = true' queue
for format in %d %5.1f %s %v %V '%-6s' %x; do
  for name in R I S B Missing; do condor_q "$J" -format "$format|" "$name"; done; echo
done
condor_rm "$J" >/dev/null
