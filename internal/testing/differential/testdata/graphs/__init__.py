"""Random ONNX graphs.

A graph grows by one recipe at a time. ONNX Runtime computes each node as it is added, so a recipe sees the shapes
and elements of its operands, and a node that ONNX Runtime refuses is left out.
"""

from . import (  # noqa: F401 (importing a module registers its recipes)
    arrange,
    classical,
    control,
    elementwise,
    heads,
    index,
    layer,
    narrow,
    product,
    quantize,
    recurrent,
    reduce,
    sample,
    signal,
    text,
    window,
)
