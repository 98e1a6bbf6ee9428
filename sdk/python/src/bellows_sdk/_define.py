"""A trigger type: its parameters, and how a trigger becomes a Scaler."""

import asyncio
import dataclasses
import inspect
import math
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from ._contract import v1
from ._errors import MISTAKES, Bug, Fault, Invalid, Late, Refusal, describe, leaves
from ._running import run
from ._scaler import Scaler
from ._schema import Schema

C = TypeVar("C")

OPEN_LIMIT = 10.0
"""How long a coroutine may take to open a trigger. Nothing can stop a thread."""

# KEDA replaces the first six, and an adopted HPA must keep its names. No HPA can carry a control character.
_METRIC_NAMES = dict.fromkeys([*b"/.:%()", *range(0x20), *range(0x7F, 0xA0)], "-")


@dataclass(frozen=True)
class TriggerType:
    """A trigger type that a plugin serves. Make one with define; its members are the SDK's own."""

    description: v1.TriggerType
    needs_kubernetes: bool
    schema: Schema
    build: Callable[[v1.Trigger], Awaitable[Scaler]]

    def check(self, scaler: Scaler, trigger: v1.Trigger) -> None:
        bug = f"the {self.description.name} plugin has a bug"
        if not scaler.metric:
            raise Bug(f"{bug}: its Scaler needs a metric")
        if scaler.watch and not self.description.capabilities.watch:
            raise Bug(f"{bug}: it sets watch, so define needs watches=True")
        if scaler.history and not self.description.capabilities.history:
            raise Bug(f"{bug}: it sets history, so define needs keeps_history=True")
        if isinstance(scaler.hosts, str):
            raise Bug(f"{bug}: hosts must be a list of strings, not one string")
        if not math.isfinite(scaler.target) or (scaler.target <= 0 and not trigger.target_optional):
            reason = "must be a number above 0, since it is the amount of work for one replica"
            raise Invalid("", f"the target is {scaler.target}, but {reason}")


def define(
    name: str,
    config: type[C],
    open_scaler: Callable[[C], Scaler | Awaitable[Scaler]],
    *,
    doc: str = "",
    watches: bool = False,
    keeps_history: bool = False,
    needs_kubernetes: bool = False,
) -> TriggerType:
    """Returns the trigger type whose parameters are the fields of the dataclass config.

    The SDK calls open_scaler with a valid config, and keeps the Scaler for as long as the trigger stays the same. It
    also opens and closes one just to validate a trigger, which must work while the source is down: so open_scaler
    makes no network call. What it, or the config's __post_init__, raises counts as Invalid unless it has another
    class. An ExceptionGroup reports several problems at once.

    doc is Markdown. watches declares that the scalers set watch, and keeps_history that they set history.
    needs_kubernetes gives a child of the core KUBERNETES_SERVICE_HOST and _PORT, or KUBECONFIG.
    """
    schema = Schema(config)

    async def build(trigger: v1.Trigger) -> Scaler:
        values = schema.decode(trigger)
        deadline = asyncio.timeout(OPEN_LIMIT if inspect.iscoroutinefunction(open_scaler) else None)
        try:
            async with deadline:
                scaler: Scaler = await run(open_scaler, config(**values))
        except Exception as error:
            if deadline.expired():
                late = f"the {name} plugin did not open the trigger within {OPEN_LIMIT:g}s; it should connect in read"
                raise Late(late) from None
            parts = list(leaves(error))
            if any(isinstance(part, MISTAKES) for part in parts):
                raise
            faults = [part if isinstance(part, Fault) else Invalid("", describe(part)) for part in parts]
            raise Refusal(schema.blame_unset_variables(trigger, faults)) from None
        timeout = max(scaler.timeout or 0, 0) or _timeout_from_env()
        return dataclasses.replace(scaler, metric=scaler.metric.translate(_METRIC_NAMES), timeout=timeout)

    description = v1.TriggerType(
        name=name,
        doc=inspect.cleandoc(doc),
        parameters=schema.parameters(),
        capabilities=v1.Capabilities(watch=watches, history=keeps_history, owner_independent=not schema.owner_fields),
    )
    return TriggerType(description, needs_kubernetes, schema, build)


def _timeout_from_env() -> float | None:
    """The install's own default for a read, under the name that KEDA's users know."""
    milliseconds = os.environ.get("KEDA_HTTP_DEFAULT_TIMEOUT", "")
    return (int(milliseconds) / 1000 or None) if milliseconds.isdecimal() else None
