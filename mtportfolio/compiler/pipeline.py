"""numba's compiler, without the work that inlined kernels do not need.

numba optimises each function and turns it into machine code, then does both again inside each
caller. Here an inner kernel stays as LLVM's intermediate code, and only the kernel that Python
calls is optimised, once, with everything inlined. These classes are given to our kernels alone:
nothing in numba itself is changed.
"""

# mypy: disable-error-code="attr-defined, no-untyped-call"

from collections import Counter, defaultdict
from typing import Any

from llvmlite import binding as llvm
from numba import _dynfunc, extending, types
from numba.core import analysis, codegen, compiler, config, imputils, ir, lowering, typed_passes
from numba.core.compiler_machinery import register_pass


def _passes(library: Any, level: int) -> Any:
    options = llvm.create_pipeline_tuning_options(speed_level=level)
    options.loop_vectorization = bool(config.LOOP_VECTORIZE)
    options.slp_vectorization = bool(config.SLP_VECTORIZE)
    return llvm.create_pass_builder(library.codegen._tm, options)


def _optimise(library: Any, level: int) -> None:
    passes = _passes(library, level)
    passes.getModulePassManager().run(library._final_module, passes)


class _Library(codegen.JITCodeLibrary):
    """The machine code of a kernel that Python calls."""

    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        _optimise(self, int(config.OPT))


class _InnerLibrary(_Library):
    """The intermediate code of an inner kernel, for its callers to link."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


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


class _Lower(lowering.Lower):
    """Writes less code: numba would copy whole tuples of arrays to the stack and clear them."""

    def init(self) -> None:
        super().init()
        self._singly_assigned_vars |= _constant_variables(self.blocks)
        if isinstance(self.library, _InnerLibrary):
            self.fndesc.argtypes = tuple(
                _Whole(kind) if isinstance(kind, types.BaseNamedTuple) else kind
                for kind in self.fndesc.argtypes
            )

    def delvar(self, name: str) -> None:
        """There is no reference to release."""


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "kernel_lowering"
    lowering_class = _Lower

    def run_pass(self, state: Any) -> bool:
        inner = state.flags.no_cpython_wrapper
        library = _InnerLibrary if inner else _Library
        state.library = library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        state.flags.no_compile = inner
        super().run_pass(state)
        if inner:
            # numba looks up a callee by its entry point, so it gets one that has no address.
            lowered = state.cr
            name = lowered.fndesc.qualname
            entry = _dynfunc.make_function(
                lowered.fndesc.lookup_module(), name, name, 0, lowered.env, ()
            )
            call = imputils.user_function(lowered.fndesc, [state.library])
            state.targetctx.insert_func_defn([(call, entry, state.args)])
            state.cr = lowered._replace(cfunc=entry)
        return True


class KernelCompiler(compiler.CompilerBase):
    """numba's passes, with our lowering."""

    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, description)
            for step, description in pipeline.passes
            if step is not typed_passes.NopythonRewrites  # It fuses sums of whole arrays.
        ]
        pipeline.finalize()
        return [pipeline]
