"""A calculator for the Atomic Simulation Environment, which runs a trained force field."""

import ctypes as c
import os
import weakref
from typing import Any

import numpy as np
from ase.calculators import calculator
from ase.stress import full_3x3_to_voigt_6_stress

from gnnrun import _native, _options
from gnnrun._model import Model, load

__all__ = ["Calculator"]


class Context:
    """Keeps the library's memory and neighbour list from one step to the next."""

    def __init__(self, model: Model, options: dict[str, Any]) -> None:
        self.source = model, dict(options)
        compute, host = model._take_compute(options), _options.take_host(options)
        _options.refuse_others(options)
        loading = _native.ModelOptions(
            weights_data=model.content,
            weights_bytes=len(model.content),
            compute=c.pointer(compute),
            host=c.pointer(host),
        )
        loaded, self.handle = c.c_void_p(), c.c_void_p()
        _native.call("gnn_model_load_with", loading, c.byref(loaded))
        try:
            opening = _native.ContextOptions(threads=compute.threads)
            _native.call("gnn_context_open", loaded, opening, c.byref(self.handle))
        finally:
            _native.library().gnn_model_close(loaded)  # the context keeps it alive
        weakref.finalize(self, _native.library().gnn_context_close, self.handle)

    def __reduce__(self) -> tuple[Any, ...]:
        return Context, (self.source[0], dict(self.source[1]))


class Calculator(calculator.Calculator):
    """Takes a Model or the path of a saved one, which was trained in eV and Å.

    The keywords are `threads`, which is 1 by default, `device`, `dtype` and the like.
    """

    implemented_properties = ["energy", "free_energy", "forces", "stress"]

    def __init__(self, model: Model | str | os.PathLike[str], **options: Any) -> None:
        super().__init__()
        self._context = Context(model if isinstance(model, Model) else load(model), options)

    def calculate(
        self, atoms: Any = None, properties: Any = None, system_changes: Any = None
    ) -> None:
        super().calculate(atoms)
        atoms = self.atoms
        elements = np.ascontiguousarray(atoms.numbers, np.int32)
        positions = np.ascontiguousarray(atoms.positions, np.float64)
        cell = np.ascontiguousarray(atoms.cell.array, np.float64)
        forces = np.empty_like(positions)
        given = _native.Atoms(
            count=len(atoms),
            elements=elements.ctypes.data,
            positions=positions.ctypes.data,
            cell=cell.ctypes.data if atoms.pbc.any() else None,
            periodic=tuple(map(int, atoms.pbc)),
        )
        result = _native.Forces(forces=forces.ctypes.data)
        _native.call("gnn_context_forces", self._context.handle, given, result)
        self.results = {"energy": result.energy, "free_energy": result.energy, "forces": forces}
        if atoms.cell.rank == 3:
            stress = np.reshape(result.virial, (3, 3)) / -atoms.get_volume()
            self.results["stress"] = full_3x3_to_voigt_6_stress(stress)
