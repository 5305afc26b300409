"""Reads a mesh file with MuJoCo's decoders."""

from functools import cache
from pathlib import Path

import numpy as np
from transforms3d.quaternions import quat2mat

from irl_control.errors import FileError
from irl_control.mujoco.bindings import format_mujoco_error, mujoco
from irl_control.paths import read_file

_MAX_FILE_BYTES = 64 << 20


@cache
def read_mesh_vertices(path: Path) -> np.ndarray:
    """Return the vertices of a binary STL or an OBJ file, one in each row, or raise `FileError`."""
    suffix = path.suffix.lower()
    if suffix not in (".stl", ".obj"):
        raise FileError(f"{path} is not in a format that MuJoCo reads: STL or OBJ")
    spec = mujoco.MjSpec()
    spec.assets[f"mesh{suffix}"] = read_file(path, _MAX_FILE_BYTES)
    spec.add_mesh(name="mesh", file=f"mesh{suffix}")
    try:
        model = spec.compile()
    except ValueError as error:
        raise FileError(f"MuJoCo cannot read {path}: {format_mujoco_error(error)}") from None
    # The compiler has moved the vertices to the mesh's principal axes.
    return model.mesh_vert @ quat2mat(model.mesh_quat[0]).T + model.mesh_pos[0]
