# gnnrun looks for these in a folder named data beside itself.
foreach name : ['citeseer.npz', 'cora.npz', 'mutag.npz']
  shipped_data += import('fs').copyfile(name)
endforeach
