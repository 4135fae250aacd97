"""Lists and deserialises the signals of all registered families."""

from collections.abc import Sequence

from hinexp.graph.schema import Step
from hinexp.methods.blend.signals import SIGNAL_FAMILIES
from hinexp.methods.blend.signals.base import Signal
from hinexp.methods.blend.signals.context import SignalContext
from hinexp.support.errors import UserError


def list_base_signals(context: SignalContext, max_path_length: int) -> list[Signal]:
    """List the signals of all families that the model always uses on the data of `context`."""
    signals = [
        signal
        for family in SIGNAL_FAMILIES.values()
        for signal in family.list_base_signals(context, max_path_length)
    ]
    return sorted(signals, key=lambda signal: signal.input_kind)


def list_optional_signals(context: SignalContext, max_path_length: int) -> list[Signal]:
    """List the other signals, which forward selection may add, in evaluation order."""
    signals = {
        signal
        for family in SIGNAL_FAMILIES.values()
        for signal in family.list_optional_signals(context, max_path_length)
    }
    signals -= set(list_base_signals(context, max_path_length))
    return sorted(signals, key=lambda signal: signal.get_sort_key())


def deserialize_signal(fields: Sequence[str]) -> Signal:
    """Rebuild a signal from the `fields` that `Signal.serialize` returned.

    Raises:
        UserError: If its family is not registered.
    """
    family, variant, *steps = fields
    if family not in SIGNAL_FAMILIES:
        raise UserError(
            f"the model uses the HeteBlend signal family {family!r}, which this version of hinexp "
            "lacks. Load it with the version that saved it, or fit it again."
        )
    path = tuple(Step(step.removeprefix("~"), step.startswith("~")) for step in steps)
    return SIGNAL_FAMILIES[family](variant, path)
