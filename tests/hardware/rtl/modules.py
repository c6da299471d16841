from rl_hw_opt.hardware.rtl.design_files import DesignFiles
from rl_hw_opt.hardware.rtl.elaboration import elaborate
from rl_hw_opt.hardware.rtl.reading import read_module


def module_of(folder, text, name="top.sv", library=None, **options):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_module("top", elaborate(DesignFiles.of(folder / name, "top", **options), library))
