submit 'executable = /bin/true' queue; await left_queue; first=$J
submit 'executable = /bin/true' '+Second = true' queue; await left_queue
condor_history "$first" "$J" -since "$first.0" -af Second; condor_history "$first" "$J" -since "ClusterId == $J" -af Second; echo end
