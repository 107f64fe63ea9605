mkdir -p whole/sub contents; touch whole/sub/a contents/b
script run 'ls -d whole/sub/a b contents 2>/dev/null; mkdir -p made/deep flat; touch made/deep/c flat/d'
submit 'executable = run' 'should_transfer_files = YES' 'transfer_input_files = whole, contents/' 'transfer_output_files = made, flat/' 'output = out' queue
await settled; cat out; ls -d made/deep/c d flat 2>/dev/null
