"""Names for the types that every layer uses."""

from os import PathLike
from typing import Any, Literal, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Sparse: TypeAlias = Any  # scipy.sparse.csr_array; SciPy ships no types
Matrix: TypeAlias = Any  # an Array or a Sparse
FilePath: TypeAlias = str | PathLike[str]
Shape: TypeAlias = tuple[int, int]

DynamicsName: TypeAlias = Literal["hopfield", "cnn", "bsb"]
States: TypeAlias = Literal["bipolar", "binary"]
Tie: TypeAlias = Literal["on", "off", "keep"]
Noise: TypeAlias = Literal["flips", "erasures", "occlusion", "gaussian", "uniform"]
Row: TypeAlias = dict[str, Any]  # of a study

CELL_NOISES = ("flips", "erasures", "occlusion")  # whose level is a share of the cells
