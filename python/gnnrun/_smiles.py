"""Molecules from SMILES, with the codes that the Open Graph Benchmark gives atoms and bonds."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from gnnrun import _arrays
from gnnrun._errors import DataError
from gnnrun._graph import Graph

CHIRALITIES = "CHI_UNSPECIFIED", "CHI_TETRAHEDRAL_CW", "CHI_TETRAHEDRAL_CCW", "CHI_OTHER"
HYBRIDIZATIONS = "SP", "SP2", "SP3", "SP3D", "SP3D2"
BOND_TYPES = "SINGLE", "DOUBLE", "TRIPLE", "AROMATIC"
STEREOS = "STEREONONE", "STEREOZ", "STEREOE", "STEREOCIS", "STEREOTRANS"


def code(value: Any, known: Sequence[Any]) -> int:
    """Any other value gets the code after the last."""
    return known.index(value) if value in known else len(known)


def atom_codes(atom: Any) -> list[int]:
    return [
        code(atom.GetAtomicNum(), range(1, 119)),
        code(atom.GetChiralTag().name, CHIRALITIES),
        code(atom.GetTotalDegree(), range(11)),
        code(atom.GetFormalCharge(), range(-5, 6)),
        code(atom.GetTotalNumHs(), range(9)),
        code(atom.GetNumRadicalElectrons(), range(5)),
        code(atom.GetHybridization().name, HYBRIDIZATIONS),
        atom.GetIsAromatic(),
        atom.IsInRing(),
    ]


def bond_codes(bond: Any) -> list[int]:
    kind, stereo = bond.GetBondType().name, bond.GetStereo().name
    return [code(kind, BOND_TYPES), code(stereo, STEREOS), bond.GetIsConjugated()]


def arrays_of(molecule: Any) -> _arrays.Arrays:
    """Each bond is an edge, followed by its reverse."""
    bonds = list(molecule.GetBonds())
    ends = np.array([(b.GetBeginAtomIdx(), b.GetEndAtomIdx()) for b in bonds], int).reshape(-1, 2)
    codes = np.array([bond_codes(bond) for bond in bonds], np.float32).reshape(-1, 3)
    return {
        "x": np.array([atom_codes(atom) for atom in molecule.GetAtoms()], np.float32),
        "edge_index": np.stack([ends.ravel(), ends[:, ::-1].ravel()]),
        "edge_attr": codes.repeat(2, axis=0),
    }


def from_smiles(smiles: str | Iterable[str], y: Any = None, **keywords: Any) -> Graph:
    """Makes a set of molecules for the model "molecule", with a row of `y` for each.

    The keywords are Graph's, such as `train_mask`. This needs RDKit.
    """
    try:
        from rdkit import Chem, rdBase
    except ImportError as error:
        raise ImportError("from_smiles needs RDKit: pip install rdkit") from error
    if hasattr(smiles, "columns"):
        raise DataError("from_smiles takes a column of SMILES, and not a whole table")
    molecules = []
    with rdBase.BlockLogs():
        for row, text in enumerate([smiles] if isinstance(smiles, str) else smiles):
            molecule = Chem.MolFromSmiles(text.strip()) if isinstance(text, str) else None
            if molecule is None or not molecule.GetNumAtoms():
                raise DataError(f"row {row}, counting from 0, is no valid SMILES: {text!r}")
            molecules.append(arrays_of(molecule))
    if y is not None and np.shape(y)[:1] != (len(molecules),):
        raise DataError(f"y must have a row for each of the {len(molecules)} molecules")
    return Graph(_arrays.of_graphs(molecules), y=y, **keywords)
