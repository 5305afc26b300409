"""Factors on the constants, which an instrumented law reads at run time."""

from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from numba.extending import intrinsic

from irl_control.bench.constant_search.space import CONSTANTS

# Cached code refers to the array by this name, since its address differs between processes.
_SYMBOL = "irl_control_constant_factors"
FACTORS = np.ones(len(CONSTANTS))
llvm.add_symbol(_SYMBOL, FACTORS.ctypes.data)

_intrinsic: Any = intrinsic  # its own annotation does not drop the first parameter


@_intrinsic
def get_factor(_context: Any, _index: Any) -> Any:
    """In compiled code, return `FACTORS[index]`. numba would compile in a copy of the array."""

    def generate_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        first_element = context.get_c_value(builder, context.get_value_type(numba.float64), _SYMBOL)
        return builder.load(builder.gep(first_element, arguments))

    return numba.float64(numba.intp), generate_code
