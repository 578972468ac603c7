# What a wheel holds. The library, the command and the modules stand together in gnnrun/native, with
# the data and the models, where each finds the others as it does in a build's folder.
site = import('python').find_installation(pure: false).get_install_dir()
package = {'install_tag': 'python-package'}
native_folder = site / 'gnnrun/native'

install_data('_gnnrun_command.py', install_dir: site, kwargs: package)
install_subdir('gnnrun', install_dir: site, exclude_directories: '__pycache__', kwargs: package)
install_subdir('../data', install_dir: native_folder, exclude_files: 'meson.build', kwargs: package)
install_subdir('../models', install_dir: native_folder, exclude_files: '.luarc.json', kwargs: package)

binaries = {'libgnnrun.so': shared, 'gnnrun': gnnrun, 'libgnnrun-download.so': download_module}
foreach module : cuda_module
  binaries += {import('fs').name(module.full_path()): module}
endforeach
foreach name, binary : binaries
  custom_target(
    input: binary,
    output: name,
    command: [objcopy, '--strip-unneeded', '@INPUT@', '@OUTPUT@'],
    install: true,
    install_dir: native_folder,
    kwargs: package,
  )
endforeach
