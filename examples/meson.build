# In the source tree, for the linters. The tests build them against an installed library.
foreach name : ['dynamics.c', 'embed.c', 'screen.cpp', 'train.c']
  executable(
    name.split('.')[0],
    name,
    dependencies: [gnnrun_dep, dependency('threads')],
    override_options: ['c_std=c99', 'cpp_std=c++17'],
  )
endforeach

lammps = dependency('liblammps', required: false)
if lammps.found()
  executable('gnnrun-lammps', 'lammps.c', dependencies: [gnnrun_dep, lammps], override_options: ['c_std=c99'])
endif
