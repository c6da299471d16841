"""A record that points to arrays of any length, so that one compiled kernel serves every size.

A *span* is a field that holds an array's address and length. A kernel indexes it like the array,
though never with a negative index or a slice. NUMBA_BOUNDSCHECK=1 checks each index.
"""

import operator
from typing import Any

import numba
import numpy as np
from numba import extending, types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global

SPAN = np.dtype([("address", "u8"), ("length", "i8")], align=True)


class _Span(types.Type):
    """Items, or rows of `row` items each."""

    def __init__(self, item: Any, row: int = 0) -> None:
        self.item, self.row = numba.from_dtype(np.dtype(item)), row
        self.index = types.UniTuple(types.intp, 2) if row else types.intp
        super().__init__(f"Span({self.item}, {row})")


class _Header(types.Record):
    """A record's type, with the types of its spans."""

    def __init__(self, layout: np.dtype[Any], spans: dict[str, _Span]) -> None:
        self.layout = layout
        fields: Any = [
            (name, {"type": spans.get(name, field.type), "offset": field.offset})
            for name, field in numba.from_dtype(layout).fields.items()
        ]
        super().__init__(fields, layout.itemsize, aligned=True)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.layout


extending.register_model(_Header)(extending.models.RecordModel)


@extending.register_model(_Span)
class _SpanModel(extending.models.StructModel):
    def __init__(self, manager: Any, span: _Span) -> None:
        super().__init__(manager, span, [("address", types.voidptr), ("length", types.intp)])


@infer_global(operator.getitem)
class _GetItem(AbstractTemplate):
    def generic(self, arguments: Any, named: Any) -> Any:
        span = arguments[0]
        return span.item(span, span.index) if isinstance(span, _Span) else None


@infer_global(operator.setitem)
class _SetItem(AbstractTemplate):
    def generic(self, arguments: Any, named: Any) -> Any:
        span = arguments[0]
        return types.none(span, span.index, span.item) if isinstance(span, _Span) else None


def _item_pointer(context: Any, builder: Any, span: _Span, value: Any, index: Any) -> Any:
    address, length = cgutils.unpack_tuple(builder, value, 2)
    index, *within = cgutils.unpack_tuple(builder, index, 2) if span.row else (index,)
    if context.enable_boundscheck:
        for each, limit in zip((index, *within), (length, cgutils.intp_t(span.row)), strict=False):
            cgutils.do_boundscheck(context, builder, each, limit)
    if span.row:
        index = builder.add(builder.mul(index, cgutils.intp_t(span.row)), within[0])
    items = builder.bitcast(address, context.get_data_type(span.item).as_pointer())
    return builder.gep(items, [index], inbounds=True)


@extending.lower_builtin(operator.getitem, _Span, types.Any)
def _get_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    span = signature.args[0]
    pointer = _item_pointer(context, builder, span, *arguments)
    return context.unpack_value(builder, span.item, pointer)


@extending.lower_builtin(operator.setitem, _Span, types.Any, types.Any)
def _set_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    span = signature.args[0]
    pointer = _item_pointer(context, builder, span, *arguments[:2])
    context.pack_value(builder, span.item, arguments[2], pointer)
    return context.get_dummy_value()


def _lower_span_field(name: str) -> None:
    @extending.lower_getattr(_Header, name)
    def read(context: Any, builder: Any, header: _Header, value: Any) -> Any:
        """No kernel moves a span. Saying so spares a load after every store."""
        parts = []
        for offset, kind in ((0, cgutils.voidptr_t), (8, cgutils.intp_t)):
            pointer = cgutils.get_record_member(builder, value, header.offset(name) + offset, kind)
            parts.append(builder.load(pointer))
            parts[-1].set_metadata("invariant.load", builder.module.add_metadata([]))
        return cgutils.pack_struct(builder, parts)


def opener(layout: np.dtype[Any], spans: dict[str, Any]) -> Any:
    """A function for kernels, which turns an array of one `layout` into its record.

    `spans` gives each span's item type, or a tuple of that and the length of a row.
    """
    typed = {n: _Span(*s) if isinstance(s, tuple) else _Span(s) for n, s in spans.items()}
    header = _Header(layout, typed)
    for name in spans:
        _lower_span_field(name)

    def open_record(context: Any, array: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return context.make_array(array)(context, builder, arguments[0]).data

        return header(array), generate

    return extending.intrinsic(open_record)
