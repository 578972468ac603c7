# The build finds these in a folder named data beside itself.
names = ['citeseer.npz', 'cora.npz', 'mutag.npz']
foreach name : names
  shipped_data += import('fs').copyfile(name)
endforeach
install_data(names, 'README.md', install_dir: folders['share'] / 'data', install_tag: 'runtime')
