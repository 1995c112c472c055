"""Ways to compile the parts of one large kernel, beside `ml._kernels.compiling.inline`. Python cannot call them."""

from typing import Any

import numba
from numba import types

from ml._kernels.compiling import Decorator
from ml._kernels.simd import intrinsic

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}

# A step that does much work for each call. It should begin with `never_inline()`.
subroutine: Decorator = numba.njit(**_OPTIONS)

# A function that calls the steps. Compiled by itself, it would optimise them all once more, so its text is pasted in.
pasted: Decorator = numba.njit(inline="always")


@intrinsic
def never_inline(typing: Any) -> Any:
    """Keep the caller a function of its own, with all the registers for its loops."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.function.attributes.discard("alwaysinline")  # which it inherits from a caller that has it
        builder.function.attributes.add("noinline")

    return types.void(), build
