# gnnrun looks for these in a folder named data beside itself.
foreach name : ['citeseer.npz', 'cora.npz', 'mutag.npz']
  configure_file(input: name, output: name, copy: true)
endforeach
