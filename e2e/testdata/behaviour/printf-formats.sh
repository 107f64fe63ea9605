submit 'executable = /bin/true' 'hold = true' '+R = 2.75' '+I = 7' '+S = "text"' '+B = true' queue
flags=()
for format in %d %5.1f %s %v %V '%-6s' %x; do
  for name in R I S B Missing; do flags+=(-format "$format|" "$name"); done
  flags+=(-format '\n' I)
done
condor_q "$J" "${flags[@]}"; condor_rm "$J" >/dev/null
