"""Writing a kernel as LLVM's intermediate code, in fewer instructions than numba does.

Compiling takes time in proportion to those instructions: to build them in Python, to print and
parse them, and to optimise them away. numba copies an array's whole description to the stack at
each use of it. The few operations that make up most of a kernel are written directly here, and mean
the same. All else is left to numba.
"""

# mypy: disable-error-code="attr-defined, no-untyped-call"

import operator
from collections import Counter, defaultdict
from typing import Any
from uuid import uuid4

from numba import extending, types
from numba.core import analysis, cgutils, ir, lowering
from numba.np import arrayobj

KERNEL_MARK = "_MtInnerKernel"  # In the symbol of every inner kernel


class _Whole(types.Type):
    """A tuple passed as one argument. numba would pass each field of each of its arrays."""

    def __init__(self, kind: types.Type) -> None:
        self.kind = kind
        super().__init__(f"whole({kind})")

    @property
    def key(self) -> types.Type:
        return self.kind


@extending.register_model(_Whole)
class _WholeModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, whole: _Whole) -> None:
        super().__init__(manager, whole, manager.lookup(whole.kind).get_value_type())


def _constant_variables(blocks: Any) -> set[str]:
    """The variables that are assigned once, before each use on every path and in the listing."""
    assigned = [
        (statement.target.name, label)
        for label, block in blocks.items()
        for statement in block.find_insts(ir.Assign)
    ]
    counts = Counter(name for name, _ in assigned)
    users = defaultdict(list)
    for label, names in analysis.compute_use_defs(blocks).usemap.items():
        for name in names:
            users[name].append(label)
    dominators = analysis.compute_cfg_from_blocks(blocks).dominators()
    return {
        name
        for name, home in assigned
        if counts[name] == 1
        and all(home < user and home in dominators.get(user, ()) for user in users[name])
    } - analysis.must_use_alloca(blocks)


def _is_element(array: types.Type, index: types.Type) -> bool:
    """Whether an index has an integer for each of an array's axes."""
    indices = index.types if isinstance(index, types.BaseTuple) else [index]
    if not isinstance(array, types.Array) or len(indices) != array.ndim:
        return False
    return all(isinstance(one, types.Integer) for one in indices)


class KernelLower(lowering.Lower):
    """numba's lowering of one function, with our short cuts."""

    def init(self) -> None:
        super().init()
        self._singly_assigned_vars |= _constant_variables(self.blocks)
        if self.flags.no_cpython_wrapper:
            self.fndesc.argtypes = tuple(
                _Whole(kind) if isinstance(kind, types.BaseNamedTuple) else kind
                for kind in self.fndesc.argtypes
            )
            # Its code is linked with that of other processes, in which numba's names recur.
            self.fndesc.mangled_name += KERNEL_MARK + uuid4().hex

    def setup_function(self, fndesc: Any) -> None:
        super().setup_function(fndesc)
        if not self.flags.forceinline:
            self.function.attributes.add("noinline")
        if not self.flags.forceinline and self.flags.no_cpython_wrapper:  # See `compact_kernel`.
            self.function.attributes.add("optsize")

    def _field(self, array: ir.Var, name: str) -> Any:
        model = self.context.data_model_manager[self.typeof(array.name)]
        return model.get(self.builder, self.loadvar(array.name), name)

    def _cast(self, variable: ir.Var, kind: types.Type) -> Any:
        value = self.loadvar(variable.name)
        return self.context.cast(self.builder, value, self.typeof(variable.name), kind)

    def _has_element(self, array: ir.Var, index: ir.Var) -> bool:
        is_element = _is_element(self.typeof(array.name), self.typeof(index.name))
        return is_element and not self.context.enable_boundscheck

    def _pointer(self, array: ir.Var, index: ir.Var) -> Any:
        """The address of an element. A negative index counts from the end."""
        builder = self.builder
        kind = self.typeof(array.name)
        index_kind = self.typeof(index.name)
        indices = [(index_kind, self.loadvar(index.name))]
        if isinstance(index_kind, types.BaseTuple):
            values = cgutils.unpack_tuple(builder, self.loadvar(index.name))
            indices = list(zip(index_kind.types, values, strict=True))
        shape = cgutils.unpack_tuple(builder, self._field(array, "shape"))
        strides = None
        if kind.layout == "A":
            strides = cgutils.unpack_tuple(builder, self._field(array, "strides"))
        places = []
        for (one, value), size in zip(indices, shape, strict=True):
            place = self.context.cast(builder, value, one, types.intp)
            if one.signed:
                is_negative = builder.icmp_signed("<", place, place.type(0))
                place = builder.select(is_negative, builder.add(place, size), place)
            places.append(place)
        data = self._field(array, "data")
        return cgutils.get_item_pointer2(
            self.context, builder, data, shape, strides or shape, kind.layout, places
        )

    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        if not self._has_element(value, index):
            return super().lower_getitem(resty, expr, value, index, signature)
        kind = self.typeof(value.name)
        item = arrayobj.load_item(self.context, self.builder, kind, self._pointer(value, index))
        return self.context.cast(self.builder, item, kind.dtype, resty)

    def lower_setitem(self, target_var: Any, index_var: Any, value_var: Any, signature: Any) -> Any:
        if not self._has_element(target_var, index_var):
            return super().lower_setitem(target_var, index_var, value_var, signature)
        kind = self.typeof(target_var.name)
        item = self._cast(value_var, kind.dtype)
        pointer = self._pointer(target_var, index_var)
        return arrayobj.store_item(self.context, self.builder, kind, item, pointer)

    def lower_call(self, resty: Any, expr: Any) -> Any:
        function = getattr(self.typeof(expr.func.name), "typing_key", None)
        if function is len and isinstance(self.typeof(expr.args[0].name), types.Array):
            return self.builder.extract_value(self._field(expr.args[0], "shape"), 0)
        return super().lower_call(resty, expr)

    def _operate(self, op: Any, signature: Any, operands: tuple[Any, Any]) -> Any:
        function = self.context.typing_context.resolve_value_type(op)
        return self.context.get_function(function, signature)(self.builder, operands)

    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        """numba first seeks code for a constant operand, and makes a loop even of a square."""
        signature = self.fndesc.calltypes[expr]
        if op is operator.pow and self.typeof(expr.rhs.name) == types.literal(2):
            base = self._cast(expr.lhs, resty)
            # numba finds the code of a product only once it has typed one of such numbers.
            typing = self.context.typing_context
            product = typing.resolve_function_type(operator.mul, (resty, resty), {})
            return self._operate(operator.mul, product, (base, base))
        if op is operator.pow or not isinstance(signature.args[0], types.Number):
            return super().lower_binop(resty, expr, op)
        left, right = signature.args
        operands = (self._cast(expr.lhs, left), self._cast(expr.rhs, right))
        result = self._operate(expr.fn, signature, operands)
        return self.context.cast(self.builder, result, signature.return_type, resty)

    def delvar(self, name: str) -> None:
        """There is no reference to release."""
