submit 'executable = /bin/true' 'hold = true' '+L = {1, "a"}' '+R = 2.5' '+W = 3.0' '+S = "x y"' '+E = R * 2' '+N = [a = 1; b = {}]' '+F = strcat(S, L[1])' queue
for letters in '' :V :r :l :t :, :lrng; do condor_q "$J" "-af$letters" L R W S E Missing 1/3.0; done
condor_q "$J" -af:r F -af N N.a 'R > 1' '1/0' 1e20 123456789.125
condor_rm "$J" >/dev/null
